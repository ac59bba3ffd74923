#include "platform/linux/mapping_list.hpp"

#include <sys/ioctl.h>

#include <array>
#include <cerrno>
#include <climits>

#include "platform/linux/system_calls.hpp"
#include "platform/linux/text.hpp"

namespace gcm::os {
namespace {

// PROCMAP_QUERY, which Debian's kernel headers predate.
struct procmap_query {
  std::uint64_t size = sizeof(procmap_query);
  std::uint64_t query_flags = 0, query_addr = 0;
  std::uint64_t vma_start = 0, vma_end = 0, vma_flags = 0, vma_page_size = 0, vma_offset = 0;
  std::uint64_t inode = 0;
  std::uint32_t dev_major = 0, dev_minor = 0, vma_name_size = 0, build_id_size = 0;
  std::uint64_t vma_name_addr = 0, build_id_addr = 0;
};
constexpr unsigned long kProcmapQuery = _IOWR('f', 17, procmap_query);
constexpr std::uint64_t kProcmapQueryVmaReadable = 0x01;
constexpr std::uint64_t kProcmapQueryVmaWritable = 0x02;
constexpr std::uint64_t kProcmapQueryVmaExecutable = 0x04;
constexpr std::uint64_t kProcmapQueryVmaShared = 0x08;
constexpr std::uint64_t kProcmapQueryCoveringOrNextVma = 0x10;

constexpr Address kEndOfMappings = ~Address{0};

}  // namespace

Mapping Mapping::parse(std::string_view line) {
  Fields fields(line);
  Mapping mapping;
  mapping.range.begin = fields.number<Address>(16, '-');
  mapping.range.end = fields.number<Address>(16);
  const std::string_view permissions = fields.word();
  mapping.readable = permissions.contains('r');
  mapping.writable = permissions.contains('w');
  mapping.executable = permissions.contains('x');
  mapping.shared = permissions.contains('s');
  mapping.offset = fields.number<std::uint64_t>(16);
  fields.word();  // device
  mapping.inode = fields.number<std::uint64_t>();
  mapping.has_file = mapping.inode != 0;
  mapping.name = fields.rest();
  return mapping;
}

bool MappingList::open(const ThreadList& threads) {
  threads_ = &threads;
  return maps_.is_still_open() || threads.open_process_file(maps_, "maps");
}

void MappingList::close() {
  maps_.close();
  smaps_.close();
}

bool MappingList::for_each(Visitor visit) {
  return read_lines(maps_, "maps", [&](std::string_view line) { visit(Mapping::parse(line)); });
}

bool MappingList::for_each_shared(Visitor visit) {
  Address address = 0;
  while (const auto end = query_next(address, kProcmapQueryVmaShared, visit)) {
    if (*end == kEndOfMappings) return true;
    address = *end;
  }
  return for_each([&](const Mapping& mapping) {
    if (mapping.shared && mapping.range.end > address) visit(mapping);
  });
}

bool MappingList::for_each_containing(std::span<const Address> addresses, Visitor visit) {
  const auto visit_if_containing = [&](const Mapping& mapping) {
    const auto first = std::ranges::lower_bound(addresses, mapping.range.begin);
    const auto last = std::ranges::lower_bound(addresses, mapping.range.end);
    addresses = {last, addresses.end()};
    if (first != last) visit(mapping);
  };
  while (!addresses.empty()) {
    const auto end = query_next(addresses.front(), 0, visit_if_containing);
    if (!end) return for_each(visit_if_containing);
    if (*end == kEndOfMappings) break;
  }
  return true;
}

bool MappingList::for_each_usage(FunctionRef<void(const MappingUsage&)> visit) {
  if (!smaps_.is_still_open() && !threads_->open_process_file(smaps_, "smaps")) return false;
  MappingUsage usage;
  const bool is_complete = read_lines(smaps_, "smaps", [&](std::string_view line) {
    Fields fields(line);
    const std::string_view key = fields.word();
    if (!key.ends_with(':')) {
      if (!usage.range.empty()) visit(usage);
      const Mapping mapping = Mapping::parse(line);
      usage = {.range = mapping.range, .shared = mapping.shared};
    } else if (key == "Anonymous:" || key.ends_with("_Hugetlb:")) {
      usage.anonymous_bytes += fields.number<std::size_t>() * kKiB;
    } else if (key == "Swap:") {
      usage.swap_bytes = fields.number<std::size_t>() * kKiB;
    } else if (key == "VmFlags:") {
      // MAP_DROPPABLE implies the latter, but the kernel may discard its contents at any time.
      usage.is_inherited = !(line.contains(" dc") || line.contains(" wf")) || line.contains(" dp");
    } else if (key == "KernelPageSize:") {
      usage.page_size = fields.number<std::size_t>() * kKiB;
    }
  });
  if (is_complete) visit(usage);
  return is_complete;
}

std::optional<Address> MappingList::query_next(Address address, std::uint64_t flags,
                                               Visitor visit) {
  std::array<char, PATH_MAX> name;
  procmap_query query{.query_flags = flags | kProcmapQueryCoveringOrNextVma,
                      .query_addr = address,
                      .vma_name_size = name.size(),
                      .vma_name_addr = address_of(name.data())};
  const long result = sys::ioctl(maps_.number(), kProcmapQuery, &query);
  if (result == -ENOENT) return kEndOfMappings;
  if (result < 0) return std::nullopt;
  visit({.range = {query.vma_start, query.vma_end},
         .readable = (query.vma_flags & kProcmapQueryVmaReadable) != 0,
         .writable = (query.vma_flags & kProcmapQueryVmaWritable) != 0,
         .executable = (query.vma_flags & kProcmapQueryVmaExecutable) != 0,
         .shared = (query.vma_flags & kProcmapQueryVmaShared) != 0,
         .has_file = query.inode != 0,
         .offset = query.vma_offset,
         .inode = query.inode,
         .page_size = query.vma_page_size,
         .name = {name.data(), std::max(query.vma_name_size, 1U) - 1}});
  return query.vma_end;
}

bool MappingList::read_lines(Descriptor& file, const char* name,
                             FunctionRef<void(std::string_view)> visit) {
  bool is_empty = true;
  const auto read = [&] {
    return for_each_line(file.number(),
                         [&](std::string_view line) {
                           is_empty = false;
                           visit(line);
                         }) &&
           !is_empty;
  };
  // The file fails or turns empty when the thread that it was opened through exits.
  return read() || (is_empty && threads_->open_process_file(file, name) && read());
}

}  // namespace gcm::os

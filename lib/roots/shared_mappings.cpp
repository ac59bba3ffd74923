#include "roots/shared_mappings.hpp"

#include <fcntl.h>

#include <algorithm>
#include <climits>
#include <memory>

#include "platform/linux/system_calls.hpp"
#include "roots/io_queues.hpp"

namespace gcm {
namespace {

// Up to these sizes a mapping is read whole: a file even where it is not in the page cache, and
// shared memory because mincore would cost more.
constexpr std::size_t kMaxFileSizeReadWhole = kMiB;
constexpr std::size_t kMaxMemorySizeReadWhole = 16 * kKiB;

bool starts_with_any(std::string_view name, std::initializer_list<std::string_view> prefixes) {
  return std::ranges::any_of(prefixes, [name](auto prefix) { return name.starts_with(prefix); });
}

bool is_shared_memory(std::string_view name) {
  return starts_with_any(
      name, {"/dev/zero", "/dev/shm/", "/SYSV", "/memfd:", "[anon_shmem", "/anon_hugepage"});
}

// Reading a device's registers can have effects. RootRanges::Access::kShared also excludes the
// devices that have other names.
bool is_device(std::string_view name) {
  if (starts_with_any(name, {"/sys/", "/proc/", "/dmabuf", "anon_inode:[vfio"})) return true;
  if (!name.starts_with("/dev/") || name.size() >= PATH_MAX) return false;
  std::array<char, PATH_MAX> path;
  *std::ranges::copy(name, path.begin()).out = '\0';
  struct stat status{};
  return os::sys::newfstatat(AT_FDCWD, path.data(), status) == 0 && !S_ISREG(status.st_mode);
}

}  // namespace

void SharedMappings::note_write_access_revoked(Range range) {
  range.end = std::min(range.end, range.begin + (revoked_granules_.size() * kHugePageSize));
  for (Address at = align_down(range.begin, kHugePageSize); at < range.end; at += kHugePageSize) {
    if (!get_revoked_flag(at)) get_revoked_flag(at) = true;
  }
}

void SharedMappings::note_move(Range source, Range target) {
  for_each_revoked_part(source, [&](Range part) {
    note_write_access_revoked(
        Range::sized(target.begin + (part.begin - source.begin), part.size()));
  });
}

void SharedMappings::for_each_revoked_part(Range range, os::RangeVisitor visit) {
  for (Address at = range.begin; at < range.end;) {
    const Address begin = at;
    const bool is_revoked = get_revoked_flag(at);
    while (at < range.end && get_revoked_flag(at) == is_revoked)
      at = align_up(at + 1, kHugePageSize);
    if (is_revoked) visit({begin, std::min(at, range.end)});
  }
}

bool SharedMappings::enumerate_pages(const os::Mapping& mapping, PageVisitor visit) {
  using enum RootRanges::Access;
  const Range range = mapping.range;
  if (IoQueues::is_queue(mapping)) {
    visit(range, kMandatory);
    return true;
  }
  if (mapping.name.starts_with("/secretmem"))
    return os::ProcessMemory::for_each_cached(range,
                                              [&](Range pages) { visit(pages, kMandatory); });

  if (is_shared_memory(mapping.name)) return enumerate_part(mapping, range, visit);
  bool is_complete = true;
  const auto enumerate = [&](Range part) {
    if (!is_device(mapping.name)) is_complete &= enumerate_part(mapping, part, visit);
  };
  mapping.writable ? enumerate(range) : for_each_revoked_part(range, enumerate);
  return is_complete;
}

bool SharedMappings::enumerate_part(const os::Mapping& mapping, Range range, PageVisitor visit) {
  using enum RootRanges::Access;
  const bool is_memory = is_shared_memory(mapping.name);
  const auto access = is_memory || !mapping.readable ? kMemory : kShared;
  if (range.size() <= (is_memory ? kMaxMemorySizeReadWhole : kMaxFileSizeReadWhole) ||
      mapping.page_size > kSystemPageSize) {
    visit(range, access);
    return true;
  }
  const bool may_be_hugetlb =
      mapping.page_size == 0 && (range.begin | range.end) % kHugePageSize == 0;
  const bool may_be_swapped = is_memory && os::ProcessMemory::is_swap_in_use();
  if (may_be_swapped && range.size() <= kMaxFileSizeReadWhole) {
    visit(range, access);
  } else if (may_be_hugetlb || may_be_swapped) {
    uncertain_.emplace_back(range, access);
  } else {
    return os::ProcessMemory::for_each_cached(range, [&](Range pages) { visit(pages, access); });
  }
  return true;
}

bool SharedMappings::finish(os::MappingList& list, PageVisitor visit) {
  if (uncertain_.empty()) return true;
  bool is_complete = true;
  inspect_uncertain(list);
  for (const Uncertain& mapping : uncertain_) {
    if (mapping.is_read_whole) continue;
    is_complete &= os::ProcessMemory::for_each_cached(
        mapping.range, [&](Range pages) { visit(pages, mapping.access); });
  }
  // A page may have been swapped out just before mincore reached it.
  if (os::ProcessMemory::is_swap_in_use()) inspect_uncertain(list);
  for (const Uncertain& mapping : uncertain_) {
    if (mapping.is_read_whole) visit(mapping.range, mapping.access);
  }
  uncertain_.clear();
  return is_complete;
}

void SharedMappings::inspect_uncertain(os::MappingList& list) {
  const bool is_listed = list.for_each_usage([this](const os::MappingUsage& usage) {
    if (usage.page_size <= kSystemPageSize && usage.swap_bytes == 0) return;
    for (Uncertain& mapping : uncertain_)
      mapping.is_read_whole |= mapping.range.overlaps(usage.range);
  });
  for (Uncertain& mapping : uncertain_) mapping.is_read_whole |= !is_listed;
}

void SharedMappings::reset_after_fork() { std::construct_at(&uncertain_); }

}  // namespace gcm

#include "platform/linux/process_memory.hpp"

#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/sysinfo.h>

#include <array>
#include <cerrno>

#include "platform/linux/address_space.hpp"
#include "platform/linux/seccomp.hpp"
#include "platform/linux/system_calls.hpp"

namespace gcm::os {
namespace {

// PAGEMAP_SCAN, which Debian's kernel headers predate.
struct page_region {
  std::uint64_t start, end, categories;
};
struct pm_scan_arg {
  std::uint64_t size = sizeof(pm_scan_arg);
  std::uint64_t flags = 0;
  std::uint64_t start = 0, end = 0, walk_end = 0;
  std::uint64_t vec = 0, vec_len = 0, max_pages = 0;
  std::uint64_t category_inverted = 0, category_mask = 0, category_anyof_mask = 0, return_mask = 0;
};
constexpr unsigned long kPagemapScan = _IOWR('f', 16, pm_scan_arg);
constexpr std::uint64_t kPmScanWpMatching = 1 << 0;
constexpr std::uint64_t kPmScanCheckWpAsync = 1 << 1;
constexpr std::uint64_t kPageIsWritten = 1 << 1;
constexpr std::uint64_t kPageIsFile = 1 << 2;
constexpr std::uint64_t kPageIsPresent = 1 << 3;
constexpr std::uint64_t kPageIsSwapped = 1 << 4;
constexpr std::uint64_t kPageIsPfnZero = 1 << 5;

// With five and with four levels of page tables.
constexpr std::array kUserAddressBits = {56, 47};

std::uint64_t get_file_category(Backing backing) {
  return backing == Backing::kFile ? kPageIsFile : 0;
}

bool scan_pagemap(const Descriptor& pagemap, Range range, pm_scan_arg request, RangeVisitor visit) {
  std::array<page_region, 128> regions;
  request.vec = address_of(regions.data());
  request.vec_len = regions.size();
  request.start = range.begin;
  request.end = range.end;
  while (request.start < request.end) {
    const long count = sys::ioctl(pagemap.number(), kPagemapScan, &request);
    // The kernel does not advance over a hugetlb page that it cannot write-protect whole.
    if (count < 0 || request.walk_end <= request.start) return false;
    for (const page_region& region : std::span(regions.data(), count)) {
      visit({region.start, region.end});
    }
    request.start = request.walk_end;
  }
  return true;
}

// Visits the runs of pages for which `query` fills in a state that `matches`.
template <typename State>
bool for_each_run(Range range, const auto& query, const auto& matches, RangeVisitor visit) {
  std::array<State, 2 * kKiB / sizeof(State)> states;
  Range run{range.begin, range.begin};
  for (Address page = range.begin; page < range.end;) {
    const std::span batch(states.data(),
                          std::min(states.size(), (range.end - page) / kSystemPageSize));
    if (!query(page, batch)) return false;
    for (const State state : batch) {
      page += kSystemPageSize;
      if (matches(state)) {
        run.end = page;
      } else {
        if (!run.empty()) visit(run);
        run = {page, page};
      }
    }
  }
  if (!run.empty()) visit(run);
  return true;
}

iovec get_destination(std::span<const iovec> sources, void* buffer) {
  iovec destination{buffer, 0};
  for (const iovec& source : sources) destination.iov_len += source.iov_len;
  return destination;
}

// For a page that could not be read without overriding its protection.
bool may_hold_data(Address address) {
  if (!allows(Feature::kMincore)) return true;
  unsigned char state = 0;
  const long result =
      system_call(SYS_mincore, align_down(address, kSystemPageSize), kSystemPageSize, &state);
  const bool is_unmapped = result == -ENOMEM;
  return !is_unmapped && (result < 0 || (state & 1) != 0 || ProcessMemory::is_swap_in_use());
}

}  // namespace

bool is_range_readable(Range range) {
  if (range.end < range.begin || (range.begin < kSystemPageSize && !range.empty())) return false;
  for (Address page = align_down(range.begin, kSystemPageSize); page < range.end;
       page += kSystemPageSize) {
    // With an invalid first argument this call fails either way, but reads its set first.
    if (sys::rt_sigprocmask(-1, pointer_to<std::uint64_t>(page), nullptr) == -EFAULT) return false;
  }
  return true;
}

void ProcessMemory::open(const ThreadList& threads) {
  probe_seccomp_filter();
  if (!memory_.is_still_open())
    overrides_protection_ = threads.open_process_file(memory_, "mem") && can_override_protection();
  if (pagemap_.is_still_open()) return;
  scan_limits_ = {};
  if (!threads.open_process_file(pagemap_, "pagemap")) return;
  for (const int bits : kUserAddressBits) {
    const Address end = (Address{1} << bits) - kSystemPageSize;
    if (scan_pagemap(pagemap_, {end - kSystemPageSize, end}, {}, [](Range) {})) {
      scan_limits_ = {kSystemPageSize, end};
      break;
    }
  }
}

// The kernel may be configured to respect protections: proc_mem.force_override.
bool ProcessMemory::can_override_protection() const {
  static constinit void* inaccessible_page = nullptr;
  if (inaccessible_page == nullptr) inaccessible_page = map_private(kSystemPageSize);
  const Range page = Range::sized(address_of(inaccessible_page), kSystemPageSize);
  char byte = 0;
  return inaccessible_page != nullptr && sys::mprotect(page, PROT_NONE) == 0 &&
         sys::pread(memory_.number(), &byte, 1, page.begin) == 1;
}

void ProcessMemory::close() {
  memory_.close();
  pagemap_.close();
  scan_limits_ = {};
  overrides_protection_ = false;
}

std::expected<std::size_t, ProcessMemory::ReadError> ProcessMemory::read(Range source,
                                                                         void* buffer) const {
  if (memory_.is_open()) {
    const long size = sys::pread(memory_.number(), buffer, source.size(), source.begin);
    if (size > 0) return size;
    if (size != -EIO) return std::unexpected(ReadError::kNoAccess);
    if (overrides_protection_) return std::unexpected(ReadError::kNoData);
  } else if (allows(Feature::kProcessVm)) {
    const iovec part{pointer_to(source.begin), source.size()};
    if (const std::size_t size = copy_as_loads({&part, 1}, buffer)) return size;
  }
  return std::unexpected(may_hold_data(source.begin) ? ReadError::kNoAccess : ReadError::kNoData);
}

std::size_t ProcessMemory::copy_as_loads(std::span<const iovec> sources, void* buffer) {
  const iovec destination = get_destination(sources, buffer);
  return std::max(system_call(SYS_process_vm_writev, thread_id(), sources.data(), sources.size(),
                              &destination, 1, 0),
                  0L);
}

std::size_t ProcessMemory::copy_by_pinning(std::span<const iovec> sources, void* buffer) {
  const iovec destination = get_destination(sources, buffer);
  return std::max(system_call(SYS_process_vm_readv, thread_id(), &destination, 1, sources.data(),
                              sources.size(), 0),
                  0L);
}

bool ProcessMemory::for_each_touched(Range range, Backing backing, RangeVisitor visit) const {
  if (can_report_writes()) {
    const std::uint64_t excluded = get_file_category(backing) | kPageIsPfnZero;
    return scan_pagemap(pagemap_, range,
                        {.category_inverted = excluded,
                         .category_mask = excluded,
                         .category_anyof_mask = kPageIsPresent | kPageIsSwapped},
                        visit);
  }
  if (pagemap_.is_open()) return for_each_in_pagemap(range, visit);
  if (!is_swap_in_use()) return for_each_cached(range, visit);
  visit(range);
  return true;
}

bool ProcessMemory::for_each_in_pagemap(Range range, RangeVisitor visit) const {
  return for_each_run<std::uint64_t>(
      range,
      [this](Address first, std::span<std::uint64_t> entries) {
        return sys::pread(pagemap_.number(), entries.data(), entries.size_bytes(),
                          first / kSystemPageSize * sizeof(std::uint64_t)) ==
               static_cast<long>(entries.size_bytes());
      },
      // Bits 63, 62 and 61: present, swapped, a file's.
      [](std::uint64_t entry) { return entry >> 62 != 0 && (entry >> 61 & 1) == 0; }, visit);
}

bool ProcessMemory::for_each_cached(Range range, RangeVisitor visit) {
  if (!allows(Feature::kMincore)) {
    visit(range);
    return true;
  }
  return for_each_run<unsigned char>(
      range,
      [](Address first, std::span<unsigned char> states) {
        return system_call(SYS_mincore, first, states.size() * kSystemPageSize, states.data()) == 0;
      },
      [](unsigned char state) { return (state & 1) != 0; }, visit);
}

bool ProcessMemory::for_each_dirty(Range range, Backing backing, bool write_protect,
                                   RangeVisitor visit) const {
  // Without category_anyof_mask, protecting would build page tables for untouched memory.
  return scan_pagemap(pagemap_, range,
                      {.flags = kPmScanCheckWpAsync | (write_protect ? kPmScanWpMatching : 0),
                       .category_inverted = get_file_category(backing),
                       .category_mask = kPageIsWritten | get_file_category(backing),
                       .category_anyof_mask = kPageIsPresent | kPageIsSwapped},
                      visit);
}

bool ProcessMemory::write_protect_with_holes(Range range, RangeVisitor visit) const {
  return scan_pagemap(pagemap_, range,
                      {.flags = kPmScanWpMatching | kPmScanCheckWpAsync,
                       .category_mask = kPageIsWritten,
                       .return_mask = kPageIsWritten},
                      visit);
}

bool ProcessMemory::for_each_unprotected(Range range, RangeVisitor visit) const {
  // The kernel has a fast path for exactly this request.
  const pm_scan_arg request{.category_mask = kPageIsWritten, .return_mask = kPageIsWritten};
  return scan_pagemap(pagemap_, range, request, [&](Range pages) {
    if (pages.size() < kHugePageSize || !for_each_dirty(pages, Backing::kAnonymous, false, visit))
      visit(pages);
  });
}

bool ProcessMemory::is_swap_in_use() {
  struct sysinfo info{};
  return system_call(SYS_sysinfo, &info) != 0 || info.freeswap != info.totalswap;
}

}  // namespace gcm::os

#pragma once

#include <sys/uio.h>

#include <cstddef>
#include <cstdint>
#include <expected>
#include <span>

#include "base/function_ref.hpp"
#include "base/range.hpp"
#include "platform/linux/descriptor.hpp"
#include "platform/linux/thread_list.hpp"

namespace gcm::os {

using RangeVisitor = FunctionRef<void(Range)>;

// Telling a file's pages from private copies costs a cache miss for each, so it is optional.
enum class Backing : std::uint8_t { kAnonymous, kFile };

// Whether this thread can load from every byte of `range`. One system call for each page.
bool is_range_readable(Range range);

// Inspects memory that the program may unmap, protect or truncate meanwhile. open() and close()
// are for one thread at a time; the rest is for any.
//
// A process that has changed its user cannot open its own `mem` and `pagemap`. It then falls back
// on process_vm_writev and mincore, which cannot read PROT_NONE pages or track writes.
class ProcessMemory {
 public:
  void open(const ThreadList& threads);
  void close();

  enum class ReadError : std::uint8_t {
    kNoData,    // The page is unmapped, a guard region, or past the end of its file.
    kNoAccess,  // The page may hold data.
  };

  // Copies from the start of `source`, at any protection, up to the first page that fails. It
  // would also read a device's registers.
  [[nodiscard]] std::expected<std::size_t, ReadError> read(Range source, void* buffer) const;

  // The next two concatenate `sources` in `buffer` with one system call, up to the first page
  // that is not readable, and return the byte count. They need Feature::kProcessVm.

  // Reads as a load by this thread would, which includes memfd_secret and devices.
  static std::size_t copy_as_loads(std::span<const iovec> sources, void* buffer);
  // Pins each page, so it refuses devices. Pinning would unshare a copy-on-write page.
  static std::size_t copy_by_pinning(std::span<const iovec> sources, void* buffer);

  // The following visit whole pages in address order, and return false if they may have missed any.

  // Pages of private memory that the process has stored to: resident or swapped, and not a file's.
  // `range` may include unmapped addresses only if can_report_writes().
  [[nodiscard]] bool for_each_touched(Range range, Backing backing, RangeVisitor visit) const;

  // Pages in memory, whoever brought them there. For hugetlb, only those in the page table.
  [[nodiscard]] static bool for_each_cached(Range range, RangeVisitor visit);

  // Touched pages that are not write-protected. With `write_protect`, it protects them in the same
  // step. Fails where `range` is not registered with a Userfaultfd.
  [[nodiscard]] bool for_each_dirty(Range range, Backing backing, bool write_protect,
                                    RangeVisitor visit) const;

  // Like for_each_dirty with `write_protect`, on anonymous memory, but protects and visits
  // untouched pages too. They count as touched from then on.
  [[nodiscard]] bool write_protect_with_holes(Range range, RangeVisitor visit) const;

  // Anonymous pages that are not write-protected, registered or not. It is several times as fast
  // as for_each_dirty, but may also visit short runs of untouched pages.
  [[nodiscard]] bool for_each_unprotected(Range range, RangeVisitor visit) const;

  // Whether PAGEMAP_SCAN works. It needs Linux 6.7.
  [[nodiscard]] bool can_report_writes() const { return !scan_limits_.empty(); }
  // All user addresses if can_report_writes().
  [[nodiscard]] Range get_scan_limits() const { return scan_limits_; }
  [[nodiscard]] bool has_pagemap() const { return pagemap_.is_open(); }

  static bool is_swap_in_use();

 private:
  [[nodiscard]] bool for_each_in_pagemap(Range range, RangeVisitor visit) const;
  [[nodiscard]] bool can_override_protection() const;

  Descriptor memory_;
  Descriptor pagemap_;
  Range scan_limits_;
  bool overrides_protection_ = false;
};

}  // namespace gcm::os

#pragma once

#include <array>
#include <atomic>
#include <cstdint>

#include "heap/metadata_allocator.hpp"
#include "platform/linux/mapping_list.hpp"
#include "roots/root_ranges.hpp"

namespace gcm {

// Decides which pages of shared mappings are roots. Other processes write to them, so no dirty
// bit applies, and after a fork they are missing from the page tables though not from memory.
class SharedMappings {
 public:
  using PageVisitor = FunctionRef<void(Range, RootRanges::Access)>;

  // Before the program makes `range` read-only. /proc/self/maps does not
  // say whether a file was once mapped writable. Any thread, also in a signal handler.
  void note_write_access_revoked(Range range);
  // After mremap, with suspension deferred since before it.
  void note_move(Range source, Range target);

  // Visits the pages of `mapping` that may hold pointers, now or in finish(). False if they cannot
  // be listed. One thread at a time.
  [[nodiscard]] bool enumerate_pages(const os::Mapping& mapping, PageVisitor visit);
  [[nodiscard]] bool finish(os::MappingList& list, PageVisitor visit);

  void reset_after_fork();

 private:
  // A mapping for which mincore may miss pages that hold data: hugetlb, or swapped.
  struct Uncertain {
    Range range;
    RootRanges::Access access;
    bool is_read_whole = false;
  };

  std::atomic<bool>& get_revoked_flag(Address address) {
    return revoked_granules_[address / kHugePageSize % revoked_granules_.size()];
  }
  void for_each_revoked_part(Range range, os::RangeVisitor visit);
  bool enumerate_part(const os::Mapping& mapping, Range range, PageVisitor visit);
  void inspect_uncertain(os::MappingList& list);

  // One flag for each huge page, modulo the table's size. A false positive only costs time.
  std::array<std::atomic<bool>, 4096> revoked_granules_{};
  Vector<Uncertain> uncertain_;
};

}  // namespace gcm

#pragma once

#include "barrier/dirty_page_tracker.hpp"
#include "heap/metadata_allocator.hpp"

namespace gcm {

// The dirty pages, on which marked blocks may point to unmarked ones, and the choice of the pages
// to write-protect. Free pages and those that threads keep allocating from stay unprotected, or
// allocation would pay a fault for every 4 KiB. For the coordinator, while no marker runs.
class RememberedSet {
 public:
  RememberedSet(Heap& heap, DirtyPageTracker& tracker) : heap_(heap), tracker_(tracker) {}

  // Lists the dirty pages anew.
  void update();
  [[nodiscard]] std::span<const Range> dirty_pages() const { return dirty_pages_; }

  // Write-protects every span that may hold pointers, and visits the pages that were dirty.
  void write_protect_all(os::RangeVisitor visit_dirty);

  // With the world stopped and marking complete: among dirty_pages(), write-protects those that the
  // next minor cycle should not have to rescan. After a full cycle, `marked_bytes` is the live
  // size.
  void write_protect_old_spans(bool is_full_cycle, std::size_t marked_bytes);

 private:
  void write_protect_if(FunctionRef<bool(PageEntry)> is_chosen, os::RangeVisitor visit_dirty);
  bool is_old(PageEntry span);

  Heap& heap_;
  DirtyPageTracker& tracker_;
  Vector<Range> dirty_pages_;
  // How much more free memory tenured spans may hold, until the next full cycle.
  std::size_t tenuring_budget_ = 0;
};

}  // namespace gcm

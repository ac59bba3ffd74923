#pragma once

#include "barrier/remembered_set.hpp"
#include "gc/biased_pointer_finder.hpp"
#include "gc/marking_visitor.hpp"
#include "gc/sync_point.hpp"
#include "roots/roots.hpp"

namespace gcm {

// Marks from the roots, and queues the marked blocks on dirty pages. For the coordinator, while no
// other marker runs.
class RootMarker {
 public:
  RootMarker(Heap& heap, Roots& roots, Marker& marker, DirtyPageTracker& dirty_page_tracker,
             RememberedSet& remembered_set, CycleObserver* observer)
      : heap_(heap),
        roots_(roots),
        marker_(marker),
        dirty_page_tracker_(dirty_page_tracker),
        remembered_set_(remembered_set),
        observer_(observer) {}

  // `has_marks`: the cycle starts with the marks of the one before.
  void begin_cycle(bool has_marks);

  // Invariant "protect, then scan": a write after the scan of a page finds it write-protected.
  [[nodiscard]] Status write_protect_and_scan();

  // With the world stopped, in this order. `own_stack` is where the coordinator left the program's
  // stack, or zero for a worker.
  [[nodiscard]] Status enumerate_in_pause(Address own_stack, bool only_unfrozen);
  [[nodiscard]] Status scan_in_pause(Address own_stack);
  // What `only_unfrozen` left out.
  [[nodiscard]] Status scan_private_mappings();
  // Once all else is marked, which leaves few of them to defer.
  void defer_biased_pointers();

  [[nodiscard]] bool has_marks() const { return has_marks_; }
  [[nodiscard]] bool has_listed_dirty_pages() const { return has_listed_dirty_pages_; }
  // Whether a pause of this cycle found freed blocks in a thread's cache.
  [[nodiscard]] bool has_seen_frees() const { return has_seen_frees_; }

 private:
  Status scan_roots(MarkingVisitor& visitor);
  Status scan_mappings(MarkingVisitor& visitor);
  void scan_copy(MarkingVisitor& visitor, Range copy, Address origin) const;
  Vector<Range> scan_live_stacks(MarkingVisitor& visitor);
  void mark_uncollectable_blocks(MarkingVisitor& visitor) const;
  void rescan(MarkingVisitor& visitor, Range pages) const;

  Heap& heap_;
  Roots& roots_;
  Marker& marker_;
  DirtyPageTracker& dirty_page_tracker_;
  RememberedSet& remembered_set_;
  CycleObserver* const observer_;
  BiasedPointerFinder biased_pointers_;
  Vector<Range> dead_stacks_;  // Sorted, as of the last pause.
  bool has_marks_ = false;     // So dirty pages may hold marked blocks.
  bool is_partial_ = false;    // The pause lists only what a fork does not freeze.
  bool has_listed_dirty_pages_ = false;
  bool has_seen_frees_ = false;
};

}  // namespace gcm

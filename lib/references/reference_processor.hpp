#pragma once

#include <cstdint>

#include "references/finalizer_table.hpp"
#include "references/link_table.hpp"
#include "references/mark_callback_table.hpp"
#include "references/pin_table.hpp"
#include "references/weak_table.hpp"

namespace gcm {

// Owns the tables of pins, weak references, links, finalizers and mark callbacks, and is the
// collector's only interface to them.
//
// Invariant "processed before swept": when a sweep begins, every block in a table is marked.
class ReferenceProcessor {
 public:
  explicit ReferenceProcessor(Heap& heap) : heap_(heap) {}

  // Any thread.

  PinTable& pins() { return pins_; }
  WeakTable& weak_references() { return weak_references_; }
  // Cleared when the target is unreachable from the program.
  LinkTable& short_links() { return short_links_; }
  // Cleared when no finalizer can reach the target either.
  LinkTable& long_links() { return long_links_; }
  FinalizerTable& finalizers() { return finalizers_; }
  MarkCallbackTable& mark_callbacks() { return mark_callbacks_; }

  // Whether any table has ever had an entry.
  [[nodiscard]] bool in_use() const;
  [[nodiscard]] std::size_t finalizer_ready_count() const { return finalizers_.get_ready_count(); }
  // Removes `block`, which the program is freeing, from the tables.
  void forget(const Block& block);
  // Guards all tables. Taken before the heap's locks.
  Mutex& lock() { return lock_; }

  // With the collector lock held.

  void on_cycle_begin();
  void on_cycle_end(bool is_completed);
  void on_marks_cleared();
  // Passes the roots that may be unmarked to `mark`, in batches; each is passed only once. False if
  // `deadline` passed first.
  bool take_unmarked_roots(Instant deadline, MarkWords mark);
  // All roots, for tracers with their own marks.
  void for_each_root_address(FunctionRef<void(Address)> visit);

  // With the world stopped.

  // What the tables refer to by address, and so must not move.
  [[nodiscard]] bool is_annotated(const Block& block) const;
  void for_each_link_address(FunctionRef<void(Address)> visit) const;

  void on_pause_begin() { mark_callbacks_.on_pause_begin(); }
  // Call whenever the worklist is empty. Marking is complete once this returns false.
  bool run_mark_callbacks(MarkWords mark) { return mark_callbacks_.run_callbacks(mark); }

  // The steps of reference processing, in order. Marking is complete before each.
  void clear_weak_references();
  void for_each_word_of_unmarked_ordered(FunctionRef<void(std::uint64_t)> visit);
  // Returns whether any block became ready.
  bool enqueue_unmarked_finalizers() { return finalizers_.enqueue_unmarked(); }
  // Removes all that refers to blocks that the sweep will reclaim.
  void drop_links_in_garbage();

 private:
  Heap& heap_;
  Mutex lock_;
  PinTable pins_{heap_, lock_};
  WeakTable weak_references_{heap_, lock_};
  LinkTable short_links_{heap_, lock_};
  LinkTable long_links_{heap_, lock_};
  FinalizerTable finalizers_{heap_, lock_};
  MarkCallbackTable mark_callbacks_{heap_, lock_};
};

}  // namespace gcm

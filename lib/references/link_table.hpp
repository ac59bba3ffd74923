#pragma once

#include <atomic>

#include "base/function_ref.hpp"
#include "heap/heap.hpp"
#include "references/pending_list.hpp"

namespace gcm {

// Disappearing links: slots in the program's memory that a pause zeroes when their target is
// unreachable. A link ends with that, or with the block that contains its slot.
class LinkTable {
 public:
  enum class MoveResult : std::uint8_t { kMoved, kDuplicate, kNotFound };

  LinkTable(Heap& heap, Mutex& lock) : heap_(heap), lock_(lock), list_(lock) {}

  // Any thread.

  // Returns whether this replaced a link. A `target` outside the heap is never unreachable.
  bool link(void** slot, const void* target);
  // False if `slot` is not linked.
  bool unlink(void** slot);
  MoveResult move(void** slot, void** new_slot);

 private:
  friend class ReferenceProcessor;

  struct Link : PendingListEntry {
    Address slot = 0;
    Address target = 0;  // Zero once the link has ended. erase_ended() then frees the entry.
  };

  [[nodiscard]] bool is_empty() const { return !was_used_; }
  Link* find_link(void** slot);
  bool assign_link(Address slot, Address target);
  void erase_link(Link& link);
  [[nodiscard]] bool is_unmarked(Address address) const;

  bool resolve_marked_links(Instant deadline);
  void clear_unmarked_targets();
  void end_unmarked_slots();
  // Outside pauses, since erasing takes several times as long as clearing.
  void erase_ended();
  void for_each_address(FunctionRef<void(Address)> visit) const;

  Heap& heap_;
  Mutex& lock_;
  std::atomic<bool> was_used_ = false;
  HashMap<Address, Link> links_by_slot_;
  PendingList<Link> list_;
  Vector<Address> ended_slots_;
};

}  // namespace gcm

#pragma once

#include "references/group_table.hpp"

namespace gcm {

struct Finalizer {
  void (*function)(void* block, void* data) = nullptr;
  void* data = nullptr;  // A root until the function is called.
};

// With kOrdered, what the block points to is not finalized before it.
enum class FinalizerOrder : std::uint8_t { kAny, kOrdered };

// A registered block that a cycle leaves unmarked becomes ready, which makes it a root until its
// finalizer is taken. Marking from ready blocks can therefore continue after the pause.
class FinalizerTable {
 public:
  struct Registration {
    void* pointer = nullptr;  // As the program passed it.
    Finalizer finalizer;
  };

  FinalizerTable(Heap& heap, Mutex& lock) : heap_(heap), lock_(lock), groups_(heap, lock) {}

  // Any thread.

  // Returns the replaced finalizer, or nothing if `pointer` is in no block. A `finalizer` without
  // a function only removes.
  std::optional<Finalizer> exchange(const void* pointer, Finalizer finalizer, FinalizerOrder order);
  // The pointer is null if no block is ready.
  Registration take_ready();
  [[nodiscard]] std::size_t get_ready_count() const { return ready_count_.get(); }

 private:
  friend class ReferenceProcessor;

  struct Group : BlockGroup {
    // Disjoint.
    std::uint64_t registered = 0;
    std::uint64_t ready = 0;
    // Subsets of their union.
    std::uint64_t ordered = 0;
    std::uint64_t with_data = 0;  // The finalizer's data points into the heap.
    std::uint64_t with_unmarked_data = 0;

    bool is_in_ready_groups = false;
    Array<Registration>* registrations = nullptr;  // Released when a full cycle finds it unused.

    void for_each_root(std::uint64_t block_bits, std::uint64_t data_bits, const auto& visit) const;
  };

  [[nodiscard]] bool contains(const Block& block) const;
  void remove(const Block& block);
  void clear_bit(Group& group, std::uint64_t bit);
  bool take_unmarked_roots(Instant deadline, MarkWords mark);
  void for_each_root_address(FunctionRef<void(Address)> visit) const;
  [[nodiscard]] Vector<Address> list_unmarked_ordered() const;
  bool enqueue_unmarked();

  Heap& heap_;
  Mutex& lock_;
  GroupTable<Group> groups_;
  Vector<Group*> ready_groups_;  // Includes every group that has a ready block.
  Relaxed<std::size_t> ready_count_{};
};

}  // namespace gcm

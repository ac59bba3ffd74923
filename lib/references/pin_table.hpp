#pragma once

#include "references/group_table.hpp"

namespace gcm {

// Blocks that are roots while their pin count is not zero.
class PinTable {
 public:
  PinTable(Heap& heap, Mutex& lock) : heap_(heap), lock_(lock), groups_(heap, lock) {}

  // Any thread. False if `pointer` is in no block or, for unpin(), in none that is pinned.
  [[nodiscard]] bool pin(const void* pointer);
  [[nodiscard]] bool unpin(const void* pointer);

 private:
  friend class ReferenceProcessor;

  struct Group : BlockGroup {
    std::uint64_t pinned = 0;
    Array<std::size_t>* counts = nullptr;  // Released when a full cycle finds it unused.
  };

  [[nodiscard]] bool contains(const Block& block) const;
  void remove(const Block& block);
  bool take_unmarked_roots(Instant deadline, MarkWords mark);
  void for_each_root_address(FunctionRef<void(Address)> visit) const;

  Heap& heap_;
  Mutex& lock_;
  GroupTable<Group> groups_;
};

}  // namespace gcm

#pragma once

#include "platform/x86_64/pointer_filter.hpp"
#include "profiler/allocation_table.hpp"
#include "profiler/heap_graph.hpp"
#include "roots/roots.hpp"

namespace gcm::leaks {

// Numbers and scans the blocks of an AllocationTable while the world is stopped. A pointer is a
// plain address: interior, tagged, unaligned or mangled by glibc, but not otherwise encoded.
class StoppedHeap {
 public:
  StoppedHeap(const PageMap& page_map, const AllocationTable& table, const Roots& roots);

  [[nodiscard]] std::size_t get_index_limit() const { return spans_.size() * kIndexAlignment; }
  [[nodiscard]] HeapGraph build_graph() const;

  // Visits the tracked blocks.
  void for_each_block(FunctionRef<void(BlockIndex)> visit) const;
  void for_each_ignored_block(FunctionRef<void(const Block&)> visit) const;
  [[nodiscard]] Block locate(BlockIndex index) const;
  // Of the block around `address`, which may be free.
  [[nodiscard]] std::optional<BlockIndex> find_index(Address address) const;

  // Visits the part of `block` that can hold pointers: in place, or as copies if it is protected.
  void read_block(const Block& block, FunctionRef<void(Range copy, Address origin)> visit) const;
  // Visits each pointer in `memory`, with the address of the word that holds it.
  void for_each_pointer(Range memory, FunctionRef<void(Address slot, BlockIndex)> visit) const;

  [[nodiscard]] bool is_protected(Range memory) const;

 private:
  // Each span's first index is a multiple of this, so that a short table maps an index to its span.
  static constexpr std::size_t kIndexAlignment = 16;

  // Visits allocated and free blocks, in order of index.
  template <typename Visitor>
  void for_each_heap_block(const Visitor& visit) const;

  const PageMap& page_map_;
  const AllocationTable& table_;
  const Roots& roots_;
  const os::Signature signature_;
  Vector<BlockIndex> first_indices_;  // By a span's first page.
  Vector<PageIndex> spans_;           // By index / kIndexAlignment.
};

}  // namespace gcm::leaks

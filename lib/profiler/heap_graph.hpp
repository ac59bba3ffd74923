#pragma once

#include <cstdint>
#include <span>

#include "heap/metadata_allocator.hpp"
#include "platform/linux/address_space.hpp"
#include "profiler/basic_types.hpp"

namespace gcm::leaks {

// Asks for huge pages: faulting in small ones would take longer than the analysis of a large heap.
template <typename T>
struct HugePageAllocator : metadata::Allocator<T> {
  using metadata::Allocator<T>::Allocator;

  T* allocate(std::size_t count) {
    T* array = metadata::Allocator<T>::allocate(count);
    const Range interior{align_up(address_of(array), kHugePageSize),
                         align_down(address_of(array + count), kHugePageSize)};
    if (interior.begin < interior.end) os::prefer_huge_pages(interior);
    return array;
  }
};

// For arrays with an element for each block or pointer of the heap.
template <typename T>
using LargeVector = std::vector<T, HugePageAllocator<T>>;

// Numbers the blocks. Indices of free blocks are gaps.
using BlockIndex = std::uint32_t;

// The tracked blocks of a heap and the pointers between them, in compressed sparse row form.
class HeapGraph {
 public:
  explicit HeapGraph(std::size_t index_limit) : nodes_(index_limit) { edges_.reserve(index_limit); }

  // Call in ascending order of `index`.
  void add_block(BlockIndex index, StackId stack, std::uint64_t size) {
    ++block_count_;
    last_added_ = &nodes_[index];
    *last_added_ = {.stack = stack,
                    .size = static_cast<std::uint32_t>(std::min<std::uint64_t>(size, UINT32_MAX)),
                    .first_edge = static_cast<std::uint32_t>(edges_.size())};
    if (size >= UINT32_MAX) huge_sizes_[index] = size;
  }
  // From the block that was added last. `target` may be a gap.
  void add_edge(BlockIndex target) {
    edges_.push_back(target);
    ++last_added_->edge_count;
  }

  [[nodiscard]] std::size_t get_index_limit() const { return nodes_.size(); }
  [[nodiscard]] std::size_t get_block_count() const { return block_count_; }
  [[nodiscard]] bool contains(BlockIndex index) const { return nodes_[index].stack != kNoStack; }
  [[nodiscard]] StackId get_stack(BlockIndex index) const { return nodes_[index].stack; }
  [[nodiscard]] AllocationCount get_count(BlockIndex index) const {
    const std::uint32_t size = nodes_[index].size;
    return {.bytes = size != UINT32_MAX ? size : huge_sizes_.find(index)->second, .blocks = 1};
  }
  [[nodiscard]] std::span<const BlockIndex> get_edges(BlockIndex index) const {
    return {edges_.data() + nodes_[index].first_edge, nodes_[index].edge_count};
  }

 private:
  static constexpr auto kNoStack = static_cast<StackId>(UINT32_MAX);

  struct Node {
    StackId stack = kNoStack;
    std::uint32_t size = 0;  // UINT32_MAX: see huge_sizes_.
    std::uint32_t first_edge = 0;
    std::uint32_t edge_count = 0;
  };

  LargeVector<Node> nodes_;
  LargeVector<BlockIndex> edges_;
  HashMap<BlockIndex, std::uint64_t> huge_sizes_;
  std::size_t block_count_ = 0;
  Node* last_added_ = nullptr;
};

// The element of a table that is indexed by stack, and that grows as needed.
template <typename T>
T& get_or_add(Vector<T>& table, StackId stack) {
  const std::size_t index = std::to_underlying(stack);
  if (index >= table.size()) table.resize(index + 1);
  return table[index];
}

}  // namespace gcm::leaks

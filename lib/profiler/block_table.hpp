#pragma once

#include <atomic>

#include "heap/page_map.hpp"
#include "platform/linux/log.hpp"

namespace gcm::leaks {

// Zeroed memory outside the heap, which is never released.
template <typename T>
T* map_array(std::size_t count) {
  void* memory = os::map_private(count * sizeof(T));
  if (memory == nullptr) os::fatal("cannot map %zu bytes for the heap profiler", count * sizeof(T));
  return static_cast<T*>(memory);
}

// A value for each block of the heap, all zero at first. It lies outside the heap, where neither a
// scan nor an overflow finds it, and only the parts in use take memory. Any thread.
template <typename Value>
class BlockTable {
 public:
  BlockTable()
      : chunks_(map_array<std::atomic<Value*>>(kMaxHeapSize / kPageSize / kPagesPerChunk)) {}

  Value& operator[](const Block& block) const {
    std::atomic<Value*>& chunk = chunks_[block.entry.span / kPagesPerChunk];
    Value* values = chunk;
    if (values == nullptr) [[unlikely]] {
      // The loser of a race wastes address space only.
      chunk.compare_exchange_strong(values, map_array<Value>(kPagesPerChunk * kMaxBlocksPerSpan));
      values = chunk;
    }
    return values[(block.entry.span % kPagesPerChunk * kMaxBlocksPerSpan) + block.index];
  }

 private:
  static constexpr std::size_t kPagesPerChunk = 32;

  std::atomic<Value*>* const chunks_;
};

}  // namespace gcm::leaks

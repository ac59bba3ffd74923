// How a workload takes memory and lets go of it, whether or not this run frees.
#pragma once

#include <cstddef>
#include <new>
#include <span>
#include <utility>

#include "harness/heap.hpp"

namespace bench {

inline constexpr std::size_t KiB = 1024;
inline constexpr std::size_t MiB = 1024 * KiB;
inline constexpr std::size_t GiB = 1024 * MiB;

// Set before the workload starts. When false, a workload also skips the walks that only free.
inline bool freeing = true;

template <class T, class... Fields>
T* make(Fields&&... fields) {
  return new (heap::allocate(sizeof(T))) T{std::forward<Fields>(fields)...};
}

// Null pointers in the heap under test. Boehm would not see into a std::vector.
template <class T>
std::span<T*> make_slots(std::size_t count) {
  return {static_cast<T**>(heap::allocate_zeroed(count, sizeof(T*))), count};
}

inline void discard(void* block) {
  if (freeing) heap::free(block);
}

}  // namespace bench

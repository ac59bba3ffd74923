// The collector's own heap: a private jemalloc whose memory is neither scanned nor collected.
// Any thread may call it, also while the world is stopped, but no signal handler.
#pragma once

#include <cstddef>
#include <functional>
#include <unordered_map>
#include <utility>
#include <vector>

#include "base/mutex.hpp"
#include "base/range.hpp"

namespace gcm::metadata {

// Aborts when memory is exhausted.
[[nodiscard, gnu::malloc]] void* allocate(std::size_t size);
void release(void* block);

// jemalloc's own variables are a fifth of what a small process has to scan.
void exclude_static_data_from_roots();

// Innermost of all locks. Held across fork.
Mutex& lock();

template <typename T>
struct Allocator {
  using value_type = T;

  Allocator() = default;
  template <typename Other>
  constexpr Allocator(const Allocator<Other>& /*other*/) {}

  // NOLINTNEXTLINE(bugprone-sizeof-expression): T may well be a pointer.
  T* allocate(std::size_t count) { return static_cast<T*>(metadata::allocate(count * sizeof(T))); }
  void deallocate(T* block, std::size_t /*count*/) { release(static_cast<void*>(block)); }
  bool operator==(const Allocator&) const = default;
};

}  // namespace gcm::metadata

namespace gcm {

template <typename T>
using Vector = std::vector<T, metadata::Allocator<T>>;

template <typename Key, typename Value, typename Hash = std::hash<Key>>
using HashMap = std::unordered_map<Key, Value, Hash, std::equal_to<Key>,
                                   metadata::Allocator<std::pair<const Key, Value>>>;

}  // namespace gcm

// What malloc and free do before they make a call.
#pragma once

#include <array>
#include <atomic>
#include <cstddef>

#include "heap/allocation_request.hpp"
#include "heap/thread_cache.hpp"

namespace gcm::fast_path {

inline constexpr std::size_t kLimit = 8 * kKiB;

inline constexpr auto kClassByGranule = [] {
  std::array<SizeClass, (kLimit / kGranule) + 1> classes{};
  for (std::size_t index = 0; index < classes.size(); ++index)
    classes[index] = class_above(index * kGranule);
  return classes;
}();

struct alignas(64) Shared {
  HeapBounds heap;
  // Requests from this size up take the slow path; all do while it has to see their callers.
  std::atomic<std::size_t> limit = 0;
  // The dynamic linker calls calloc for each library that it loads, which is how we learn of them.
  Range loader;
};
inline constinit Shared shared;

// Null if the slow path has to do it. `alignment` is a power of two.
[[gnu::always_inline]] inline CacheBin* bin_with_block(std::size_t size,
                                                       BlockKind kind = BlockKind::kScanned,
                                                       std::size_t alignment = 1) {
  if ((size | (alignment - 1)) >= shared.limit.load(std::memory_order_relaxed)) [[unlikely]] {
    return nullptr;
  }
  const std::size_t granule = ((size + kSiteTagSize - 1) | (alignment - 1)) / kGranule;
  CacheBin& bin = this_thread.fast_path_cache->bins[bin_of(kClassByGranule[granule], kind)];
  if (bin.empty()) [[unlikely]] {
    return nullptr;
  }
  return &bin;
}

// Zero if the slow path has to answer.
[[gnu::always_inline]] inline std::size_t usable_size(const void* block) {
  const std::size_t offset = address_of(block) - shared.heap.base;
  if (offset >= shared.heap.size.load(std::memory_order_relaxed) ||
      this_thread.fast_path_cache == &empty_thread_cache)
    return 0;
  const PageEntry entry = shared.heap.entries[offset >> kPageShift].load(std::memory_order_relaxed);
  if (entry.cache_bin == kNoBin || entry.kind != BlockKind::kScanned) return 0;
  const SizeClassInfo& info = kSizeClasses[entry.size_class];
  return info.starts_block(offset - (entry.span * kPageSize)) ? get_usable_size(info.size) : 0;
}

// Whether moving this small block would help a sparse span to drain.
inline bool is_better_moved(const void* block, std::size_t size) {
  const auto is_in_sparse_span = [](const void* pointer) {
    const PageEntry entry =
        shared.heap.entries[(address_of(pointer) - shared.heap.base) >> kPageShift].load(
            std::memory_order_relaxed);
    return shared.heap.spans[entry.span].list_kind.get() == SpanListKind::kSparse;
  };
  if (!is_in_sparse_span(block)) [[likely]] {
    return false;
  }
  const CacheBin* bin = bin_with_block(size);
  return bin != nullptr && !is_in_sparse_span(bin->top[-1]);
}

[[gnu::always_inline]] inline bool try_free(void* block) {
  return this_thread.fast_path_cache->try_free(shared.heap, block);
}

}  // namespace gcm::fast_path

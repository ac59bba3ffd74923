// The bodies that malloc, operator new and their kin share.
#pragma once

#include <cstddef>
#include <cstring>

#include "export.hpp"
#include "runtime/fast_path.hpp"

namespace gcm::interpose {

// Out of line, with arguments in registers, so that the fast paths need no stack frame.
void* allocate_slow_path(std::size_t size, Address caller, AllocationFunction function) noexcept;
void* allocate_zeroed_slow_path(std::size_t size, Address caller) noexcept;
void* allocate_aligned_slow_path(std::size_t size, std::size_t alignment, Address caller,
                                 AllocationFunction function) noexcept;
void free_slow_path(void* block) noexcept;

[[gnu::always_inline]] inline void* allocate(
    std::size_t size, AllocationFunction function = AllocationFunction::kMalloc) noexcept {
  if (CacheBin* bin = fast_path::bin_with_block(size)) [[likely]] {
    return bin->pop(GCM_CALLER);
  }
  return allocate_slow_path(size, GCM_CALLER, function);
}

// `alignment` is a power of two. Blocks are aligned as far as the size of their class is.
[[gnu::always_inline]] inline void* allocate_aligned(
    std::size_t size, std::size_t alignment,
    AllocationFunction function = AllocationFunction::kMemalign) noexcept {
  if (CacheBin* bin = fast_path::bin_with_block(size, BlockKind::kScanned, alignment)) [[likely]] {
    return bin->pop(GCM_CALLER);
  }
  return allocate_aligned_slow_path(size, alignment, GCM_CALLER, function);
}

[[gnu::always_inline]] inline void release(void* block) noexcept {
  if (!fast_path::try_free(block) && block != nullptr) [[unlikely]] {
    free_slow_path(block);
  }
}

}  // namespace gcm::interpose

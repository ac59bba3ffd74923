// The fast paths. A thread keeps a stack of free blocks for each bin; malloc pops and free pushes,
// whichever thread the block came from. Neither uses an atomic operation, a lock or a call.
//
// A thread may be suspended at any instruction here, so a block is always either between a stack's
// bottom and top or in a register as a plain address.
#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "base/thread_state.hpp"
#include "heap/page_map.hpp"
#include "platform/x86_64/context.hpp"

namespace gcm {

// All zero until first used, which makes it both empty and full.
struct CacheBin {
  void** top;
  void** bottom;  // A pause may raise it above `first_slot`.
  void** limit;
  std::uint64_t reciprocal;  // Of `block_size`.
  std::uint32_t block_size;
  std::uint32_t first_slot;

  [[nodiscard]] std::span<void*> blocks() const { return {bottom, top}; }
  [[nodiscard]] bool empty() const { return top == bottom; }
  [[nodiscard]] bool full() const { return top == limit; }

  // For blocks that the program may use to their last byte.
  [[gnu::always_inline]] void* pop_untagged() {
    void** slot = top - 1;
    void* block = *slot;
    os::keep_visible(block);
    top = slot;
    return block;
  }

  [[gnu::always_inline]] void* pop(Address caller) {
    void* block = pop_untagged();
    store_site_tag(address_of(block) + block_size, make_site_tag(caller));
    return block;
  }

  [[gnu::always_inline]] void push(void* block) {
    void** slot = top;
    store_site_tag(address_of(block) + block_size, kFreedTag);
    *slot = block;
    std::atomic_signal_fence(std::memory_order_release);
    top = slot + 1;
    os::keep_visible(block);
  }
};

// A larger capacity means fewer trips to the central free list, and more memory that other threads
// cannot use.
constexpr std::size_t get_max_bin_capacity(SizeClass size_class) {
  const std::size_t size = kSizeClasses[size_class].size;
  return std::clamp<std::size_t>(64 * kKiB / size, size <= 32 * kKiB ? 8 : 2, 512);
}

// Used by its own thread, and by the collector while that thread is suspended.
struct ThreadCache {
  static constexpr std::size_t kSlotCount = [] {
    std::size_t slots = 0;
    for (SizeClass index = 1; index < kClassCount; ++index) slots += get_max_bin_capacity(index);
    return slots * kKindCount;
  }();

  // Accepts the start of a block of a cached bin that has an ordinary site tag.
  [[gnu::always_inline]] bool try_free(const HeapBounds& heap, void* block) {
    const std::size_t offset =
        address_of(block) - heap.fast_free_base.load(std::memory_order_relaxed);
    if (offset >= heap.size.load(std::memory_order_relaxed)) [[unlikely]] {
      return false;
    }
    const PageEntry entry = heap.entries[offset >> kPageShift].load(std::memory_order_relaxed);
    CacheBin& bin = bins[entry.cache_bin];
    const std::size_t offset_in_span = offset - (entry.span * kPageSize);
    if (bin.full() || offset_in_span * bin.reciprocal >= bin.reciprocal ||
        !is_ordinary(load_site_tag(address_of(block) + bin.block_size))) [[unlikely]] {
      return false;
    }
    bin.push(block);
    return true;
  }

  [[nodiscard]] std::span<const BinIndex> get_used_bins() const {
    return std::span(used_bins).first(used_bin_count);
  }

  // What every thread uses comes first, so that it touches few pages.
  std::ptrdiff_t unreported_growth;  // Bytes taken from the heap less bytes returned.
  std::size_t unreported_frees;      // Bytes returned.
  std::uint32_t slots_used;
  unsigned shard;
  ThreadCache* next;      // In the registry's list of caches, in use or not.
  ThreadCache* previous;  // While in use.
  std::size_t used_bin_count;
  std::array<BinIndex, kBinCount> used_bins;
  std::array<CacheBin, kBinCount> bins;
  std::array<void*, kSlotCount> slots;
};

}  // namespace gcm

#pragma once

#include <span>

#include "base/function_ref.hpp"
#include "heap/heap_counters.hpp"
#include "heap/shard.hpp"
#include "heap/span_allocator.hpp"

namespace gcm {

// The free blocks of small spans, in bitmaps. Batches move between them and the thread caches under
// the lock of one shard. Any thread.
class CentralFreeList {
 public:
  // A span is listed again once one block in this many is free. After frees, a smaller share would
  // cost a cache miss for each block. After a sweep, allocating from an old span also makes the
  // next minor cycle rescan it.
  static constexpr unsigned kFreeShareAfterFree = 16;
  static constexpr unsigned kFreeShareAfterSweep = 8;

  CentralFreeList(PageMap& page_map, MarkBitmap& marks, PageHeap& pages, SpanAllocator& spans,
                  Sweeper& sweeper, HeapCounters& counters);

  // Fills `blocks` from its end, lowest address last, and returns how many it found. The caller
  // defers suspension until they are where the collector finds them.
  std::size_t take_blocks(unsigned shard, BinIndex bin, std::span<void*> blocks);
  void return_blocks(std::span<void* const> blocks);

  // For a thread without a cache.
  void* allocate_uncached(BinIndex bin, Address caller);
  void free_uncached(const Block& block);
  // Null unless a span of `bin` starts at `first` and has a free block. Sweeping has finished.
  void* allocate_in(PageIndex first, BinIndex bin);

  // Calls `visit` with the shard locked, if a small span starts at `page`.
  void with_locked_span(PageIndex page, FunctionRef<void(PageEntry)> visit);
  // These need the shard locked. relist() releases a span that is empty.
  void relist(PageEntry span, unsigned free_share);
  void unlist(PageEntry span);
  [[nodiscard]] const Mutex& get_lock(PageIndex span) const { return shard_of(span).lock; }

  [[nodiscard]] std::span<Shard> shards() const { return {shards_, kShardCount}; }

 private:
  // Blocks that have left a span's bitmap, and what remains to be done without the lock.
  struct Batch {
    PageRun run;
    std::span<void*> blocks;
    std::size_t size_to_zero = 0;
  };

  [[nodiscard]] Shard& shard_of(PageIndex span) const {
    return shards_[page_map_.span(span).shard.get()];
  }
  Batch take_batch(unsigned shard, BinIndex bin, std::span<void*> blocks, bool may_add_span);
  void create_span(const PageHeap::Allocation& pages, unsigned shard, BinIndex bin);
  Batch take_from_span(PageEntry entry, std::span<void*> blocks);
  void prepare_batch(const Batch& batch);

  PageMap& page_map_;
  MarkBitmap& marks_;
  PageHeap& pages_;
  SpanAllocator& spans_;
  Sweeper& sweeper_;
  HeapCounters& counters_;
  Shard* const shards_;
};

}  // namespace gcm

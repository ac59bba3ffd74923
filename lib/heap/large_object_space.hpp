#pragma once

#include "base/function_ref.hpp"
#include "base/mutex.hpp"
#include "heap/allocation_request.hpp"
#include "heap/heap_counters.hpp"
#include "heap/span_allocator.hpp"

namespace gcm {

// Blocks that are each a span of their own. Any thread.
class LargeObjectSpace {
 public:
  LargeObjectSpace(PageMap& page_map, MarkBitmap& marks, PageHeap& pages, SpanAllocator& spans,
                   HeapCounters& counters)
      : page_map_(page_map), marks_(marks), pages_(pages), spans_(spans), counters_(counters) {}

  void* allocate(const Request& request);
  // False if the block is already free.
  [[nodiscard]] bool free(const Block& block);
  [[nodiscard]] bool resize(const Block& block, std::size_t size);

  // Calls `visit` with the lock held, if a large block starts at `page`.
  void with_locked_span(PageIndex page, FunctionRef<void(PageEntry)> visit);
  Mutex& lock() { return lock_; }

 private:
  void prepare_pages(const PageHeap::Allocation& pages, BlockKind kind, bool zeroes);

  PageMap& page_map_;
  MarkBitmap& marks_;
  PageHeap& pages_;
  SpanAllocator& spans_;
  HeapCounters& counters_;
  Mutex lock_;
};

}  // namespace gcm

// Owns the components of the allocator. The heap knows how to sweep, but not when, and never
// collects.
//
// A small block is in one of three states: with the program, in a thread's cache, or free in its
// span's bitmap.
//
// Lock order, outermost first: ThreadCacheRegistry, a Shard or LargeObjectSpace, PageHeap,
// metadata.
#pragma once

#include "heap/central_free_list.hpp"
#include "heap/large_object_space.hpp"
#include "heap/scavenger.hpp"
#include "heap/sweeper.hpp"
#include "heap/thread_cache_registry.hpp"

namespace gcm {

class Heap {
 public:
  Heap(HeapBounds& bounds, const os::Userfaultfd& userfaultfd, bool poisons);

  // Each returns a const reference from a const heap.
  auto& page_map(this auto& self) { return self.page_map_; }
  auto& marks(this auto& self) { return self.marks_; }
  auto& pages(this auto& self) { return self.pages_; }
  auto& spans(this auto& self) { return self.spans_; }
  auto& central_free_list(this auto& self) { return self.central_free_list_; }
  auto& large_objects(this auto& self) { return self.large_objects_; }
  auto& sweeper(this auto& self) { return self.sweeper_; }
  auto& caches(this auto& self) { return self.caches_; }
  auto& scavenger(this auto& self) { return self.scavenger_; }

  [[nodiscard]] std::size_t allocated_bytes() const { return counters_.get_allocated_bytes(); }
  [[nodiscard]] std::ptrdiff_t net_growth() const { return counters_.net_growth; }
  [[nodiscard]] std::size_t reclaimed_bytes() const { return counters_.reclaimed; }
  [[nodiscard]] std::size_t freed_bytes() const { return counters_.freed; }
  [[nodiscard]] bool is_free(const Block& block) const { return page_map_.is_free(block); }

  // Visits the blocks of `span` that are in use or in a thread's cache.
  void for_each_allocated_block(PageEntry span, FunctionRef<void(const Block&)> visit) const;
  void for_each_uncollectable_block(FunctionRef<void(Address)> visit) const;

  // With the world stopped and marking complete: the blocks that are in use and unmarked, in
  // address order.
  void for_each_unmarked_block(FunctionRef<void(Range)> visit) const;

  // Around a fork.
  void lock_all();
  void unlock_all();

 private:
  HeapCounters counters_;
  PageMap page_map_;
  MarkBitmap marks_;
  PageHeap pages_;
  SpanAllocator spans_;
  CentralFreeList central_free_list_;
  LargeObjectSpace large_objects_;
  Sweeper sweeper_;
  ThreadCacheRegistry caches_;
  Scavenger scavenger_;
};

}  // namespace gcm

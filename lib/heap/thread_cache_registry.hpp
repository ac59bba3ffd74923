#pragma once

#include <atomic>

#include "base/function_ref.hpp"
#include "heap/central_free_list.hpp"
#include "heap/thread_cache.hpp"

namespace gcm {

// Owns the thread caches, and moves batches between them and the central free list. A call that
// takes a cache is for that cache's thread.
class ThreadCacheRegistry {
 public:
  static constexpr std::size_t kMaxReportInterval = 32 * kKiB;

  ThreadCacheRegistry(CentralFreeList& central_free_list, HeapCounters& counters)
      : central_free_list_(central_free_list), counters_(counters) {}

  ThreadCache* create();
  void destroy(ThreadCache& cache);
  void flush(ThreadCache& cache);
  // False when memory is exhausted.
  [[nodiscard]] bool refill(ThreadCache& cache, BinIndex bin);
  // Makes sure that the bin can take another block.
  void flush_bin(ThreadCache& cache, BinIndex bin);

  // Adds the cache's growth to the counters once it reaches the report interval, and returns it.
  std::ptrdiff_t report_growth(ThreadCache& cache);
  void set_report_interval(std::size_t bytes) {
    report_interval_.store(bytes, std::memory_order_relaxed);
  }

  // With the world stopped: empties each bin but for its top block, which its thread may be popping
  // or pushing. Returns whether the program has freed any of the other blocks.
  bool flush_suspended_caches();
  void for_each_cached_block(FunctionRef<void(BinIndex, Address)> visit) const;

  // For a fork: this lock, and those of the shards in use.
  void lock_all();
  void unlock_all();
  // In the child, with the locks held: the other threads' caches have no owner any more.
  void destroy_all_except(const ThreadCache* survivor);

 private:
  void recycle(ThreadCache& cache);
  void grow_bin_capacity(ThreadCache& cache, BinIndex bin);
  [[nodiscard]] std::span<Shard> get_used_shards() const {
    return central_free_list_.shards().first(used_shard_count_);
  }

  CentralFreeList& central_free_list_;
  HeapCounters& counters_;
  std::atomic<std::size_t> report_interval_ = kMaxReportInterval;

  Mutex lock_;  // Guards the rest.
  ThreadCache* caches_ = nullptr;
  ThreadCache* unused_caches_ = nullptr;
  std::atomic<std::size_t> cache_count_ = 0;
  unsigned used_shard_count_ = 1;
};

}  // namespace gcm

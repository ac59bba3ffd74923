#include "heap/thread_cache_registry.hpp"

#include <algorithm>
#include <utility>

namespace gcm {
namespace {

// A bin's capacity doubles from here with use, so that idle threads and short runs stay small.
constexpr std::size_t kInitialBinCapacity = 4;

// More threads than this share the memory that so many caches could hold.
constexpr std::size_t kMaxFullSizeCaches = 32;

std::ptrdiff_t get_byte_count(BinIndex bin, std::size_t block_count) {
  return static_cast<std::ptrdiff_t>(block_count * kSizeClasses[class_of(bin)].size);
}

}  // namespace

ThreadCache* ThreadCacheRegistry::create() {
  const MutexLock locked(lock_);
  ThreadCache* cache = unused_caches_;
  if (cache != nullptr) {
    unused_caches_ = cache->next;
  } else {
    cache = static_cast<ThreadCache*>(os::map_private(sizeof(ThreadCache)));
    if (cache == nullptr) return nullptr;
  }
  // A new shard is opened only when all the others have a thread.
  const std::span shards = get_used_shards();
  cache->shard = std::ranges::min_element(shards, {}, &Shard::cache_count) - shards.begin();
  if (shards[cache->shard].cache_count != 0 && used_shard_count_ < kShardCount &&
      !this_thread.holds_fork_locks) {
    cache->shard = used_shard_count_++;
  }
  ++get_used_shards()[cache->shard].cache_count;
  ++cache_count_;
  cache->previous = nullptr;
  cache->next = std::exchange(caches_, cache);
  if (cache->next != nullptr) cache->next->previous = cache;
  return cache;
}

void ThreadCacheRegistry::destroy(ThreadCache& cache) {
  flush(cache);
  const MutexLock locked(lock_);
  recycle(cache);
}

void ThreadCacheRegistry::recycle(ThreadCache& cache) {
  counters_.net_growth += std::exchange(cache.unreported_growth, 0);
  while (cache.used_bin_count > 0) cache.bins[cache.used_bins[--cache.used_bin_count]] = {};
  cache.slots_used = 0;
  --get_used_shards()[cache.shard].cache_count;
  --cache_count_;
  (cache.previous != nullptr ? cache.previous->next : caches_) = cache.next;
  if (cache.next != nullptr) cache.next->previous = cache.previous;
  cache.next = std::exchange(unused_caches_, &cache);
}

// Their blocks are left to the collector: a thread may have been halfway through moving some.
void ThreadCacheRegistry::destroy_all_except(const ThreadCache* survivor) {
  for (ThreadCache *cache = caches_, *next = nullptr; cache != nullptr; cache = next) {
    next = cache->next;
    if (cache != survivor) recycle(*cache);
  }
}

void ThreadCacheRegistry::flush(ThreadCache& cache) {
  for (const BinIndex index : cache.get_used_bins()) {
    const SuspendDeferralScope deferred;
    CacheBin& bin = cache.bins[index];
    central_free_list_.return_blocks(bin.blocks());
    cache.unreported_growth -= get_byte_count(index, bin.blocks().size());
    bin.top = bin.bottom;
  }
}

void ThreadCacheRegistry::grow_bin_capacity(ThreadCache& cache, BinIndex index) {
  CacheBin& bin = cache.bins[index];
  const SizeClassInfo& info = kSizeClasses[class_of(index)];
  const std::size_t max_capacity = get_max_bin_capacity(class_of(index));
  if (bin.bottom == nullptr) {
    bin.top = bin.bottom = bin.limit = &cache.slots[cache.slots_used];
    bin.reciprocal = info.reciprocal;
    bin.block_size = info.size;
    bin.first_slot = cache.slots_used;
    cache.slots_used += max_capacity;
    cache.used_bins[cache.used_bin_count++] = index;
  }
  if (void** first = &cache.slots[bin.first_slot]; bin.bottom != first) [[unlikely]] {
    bin.top = std::copy(bin.bottom, bin.top, first);
    bin.bottom = first;
  }
  const std::size_t capacity = bin.limit - bin.bottom;
  const std::size_t divisor =
      (cache_count_.load(std::memory_order_relaxed) / kMaxFullSizeCaches) + 1;
  const std::size_t target =
      std::max(std::min(2 * capacity, max_capacity / divisor), kInitialBinCapacity);
  bin.limit = bin.bottom + std::clamp(target, capacity, max_capacity);
}

bool ThreadCacheRegistry::refill(ThreadCache& cache, BinIndex index) {
  const SuspendDeferralScope deferred;
  grow_bin_capacity(cache, index);
  CacheBin& bin = cache.bins[index];
  // Reclaimed blocks are zeroed as they are taken, so a batch should fit the first-level cache.
  const std::size_t batch_bytes = report_interval_.load(std::memory_order_relaxed) / 2;
  const std::size_t batch_size =
      std::clamp<std::size_t>(batch_bytes / bin.block_size, 1, (bin.limit - bin.bottom) / 2);
  const std::size_t count =
      central_free_list_.take_blocks(cache.shard, index, {bin.bottom, batch_size});
  if (count < batch_size) std::copy_n(bin.bottom + batch_size - count, count, bin.bottom);
  bin.top = bin.bottom + count;
  cache.unreported_growth += get_byte_count(index, count);
  return count != 0;
}

void ThreadCacheRegistry::flush_bin(ThreadCache& cache, BinIndex index) {
  const SuspendDeferralScope deferred;
  grow_bin_capacity(cache, index);
  CacheBin& bin = cache.bins[index];
  if (!bin.full()) return;
  // The half at the bottom is the least likely to be in the processor's cache.
  const std::size_t count = bin.blocks().size() / 2;
  central_free_list_.return_blocks(bin.blocks().first(count));
  bin.top = std::copy(bin.bottom + count, bin.top, bin.bottom);
  cache.unreported_frees += get_byte_count(index, count);
  cache.unreported_growth -= get_byte_count(index, count);
}

std::ptrdiff_t ThreadCacheRegistry::report_growth(ThreadCache& cache) {
  if (std::cmp_less(std::abs(cache.unreported_growth),
                    report_interval_.load(std::memory_order_relaxed))) {
    return 0;
  }
  const std::ptrdiff_t growth = std::exchange(cache.unreported_growth, 0);
  counters_.net_growth.fetch_add(growth, std::memory_order_relaxed);
  if (cache.unreported_frees != 0) {
    counters_.freed.fetch_add(std::exchange(cache.unreported_frees, 0), std::memory_order_relaxed);
  }
  return growth;
}

bool ThreadCacheRegistry::flush_suspended_caches() {
  bool has_freed = false;
  std::ptrdiff_t flushed_bytes = 0;
  for (ThreadCache* cache = caches_; cache != nullptr; cache = cache->next) {
    for (const BinIndex index : cache->get_used_bins()) {
      CacheBin& bin = cache->bins[index];
      if (bin.blocks().size() < 2) continue;
      const std::span<void*> flushed(bin.bottom, bin.top - 1);
      has_freed |= load_site_tag(address_of(flushed.back()) + bin.block_size) == kFreedTag;
      central_free_list_.return_blocks(flushed);
      bin.bottom += flushed.size();
      flushed_bytes += get_byte_count(index, flushed.size());
    }
  }
  counters_.net_growth -= flushed_bytes;
  return has_freed;
}

void ThreadCacheRegistry::for_each_cached_block(FunctionRef<void(BinIndex, Address)> visit) const {
  for (const ThreadCache* cache = caches_; cache != nullptr; cache = cache->next) {
    for (const BinIndex index : cache->get_used_bins()) {
      for (const void* block : cache->bins[index].blocks()) {
        visit(index, address_of(block));
      }
    }
  }
}

void ThreadCacheRegistry::lock_all() {
  lock_.lock();
  for (Shard& shard : get_used_shards()) shard.lock.lock();
}

void ThreadCacheRegistry::unlock_all() {
  for (Shard& shard : get_used_shards()) shard.lock.unlock();
  lock_.unlock();
}

}  // namespace gcm

#include "heap/central_free_list.hpp"

#include <cstring>
#include <mutex>

#include "base/check.hpp"
#include "heap/sweeper.hpp"
#include "platform/linux/log.hpp"

namespace gcm {
namespace {

// A span is sparse while at most one block in this many is in use.
constexpr int kSparseShare = 4;

}  // namespace

CentralFreeList::CentralFreeList(PageMap& page_map, MarkBitmap& marks, PageHeap& pages,
                                 SpanAllocator& spans, Sweeper& sweeper, HeapCounters& counters)
    : page_map_(page_map),
      marks_(marks),
      pages_(pages),
      spans_(spans),
      sweeper_(sweeper),
      counters_(counters),
      shards_(static_cast<Shard*>(os::map_private(kShardCount * sizeof(Shard)))) {
  if (shards_ == nullptr) os::fatal("cannot map memory for the heap's tables");
}

std::size_t CentralFreeList::take_blocks(unsigned shard, BinIndex bin, std::span<void*> blocks) {
  GCM_DCHECK(this_thread.suspend_deferral_depth != 0);
  std::size_t taken = 0;
  while (taken < blocks.size()) {
    const Batch batch = take_batch(shard, bin, blocks.first(blocks.size() - taken), taken == 0);
    if (batch.blocks.empty()) break;
    prepare_batch(batch);
    taken += batch.blocks.size();
  }
  return taken;
}

CentralFreeList::Batch CentralFreeList::take_batch(unsigned shard_index, BinIndex bin,
                                                   std::span<void*> blocks, bool may_add_span) {
  Shard& shard = shards_[shard_index];
  std::unique_lock locked(shard.lock);
  PageIndex first = shard.get_next_span(page_map_, bin);
  if (first == kNoPage && may_add_span) {
    // Sweeping may well put a span on this very list.
    locked.unlock();
    sweeper_.sweep_some();
    locked.lock();
    first = shard.get_next_span(page_map_, bin);
  }
  if (first == kNoPage) {
    if (!may_add_span) return {};
    locked.unlock();
    const auto pages = spans_.allocate_pages(kSizeClasses[class_of(bin)].pages, 1);
    if (!pages) return {};
    locked.lock();
    create_span(*pages, shard_index, bin);
    first = pages->run.first;
  }
  return take_from_span(page_map_.entry(first), blocks);
}

void CentralFreeList::create_span(const PageHeap::Allocation& pages, unsigned shard, BinIndex bin) {
  const SizeClassInfo& info = kSizeClasses[class_of(bin)];
  const PageIndex first = pages.run.first;
  Span& span = page_map_.span(first);
  span.shard.set(shard);
  span.free_count = info.blocks;
  span.needs_zeroing = pages.contents == Contents::kReclaimedData;
  for (std::size_t word = 0; word < info.bitmap_words(); ++word) {
    span.free[word].set(info.valid_bits(word));
  }
  spans_.publish(
      pages.run,
      {.cache_bin = bin, .size_class = class_of(bin), .kind = kind_of(bin), .span = first});
  shards_[shard].move_to_list(page_map_, bin, first, SpanListKind::kDense);
}

CentralFreeList::Batch CentralFreeList::take_from_span(PageEntry entry, std::span<void*> blocks) {
  const SizeClassInfo& info = kSizeClasses[entry.size_class];
  Span& span = page_map_.span(entry.span);
  const bool allocates_black = sweeper_.prepare_to_allocate(entry);
  span.idle_epochs = 0;

  const std::size_t size = info.size;
  const std::size_t count = std::min<std::size_t>(blocks.size(), span.free_count);
  void** slot = blocks.data() + blocks.size();
  for (std::size_t word = 0, left = count; left > 0; ++word) {
    const std::uint64_t free = span.free[word].get();
    if (free == 0) continue;
    const Address word_start = page_map_.address_of(entry.span) + (word * 64 * size);
    std::uint64_t bits = free;
    while (bits != 0 && left > 0) {
      const unsigned index = std::countr_zero(bits);
      const std::size_t length = std::min<std::size_t>(std::countr_one(bits >> index), left);
      bits &= ~(~std::uint64_t{0} >> (64 - length) << index);
      left -= length;
      slot -= length;
      Address block = word_start + ((index + length) * size);
      for (void*& filled : std::span(slot, length)) filled = pointer_to(block -= size);
    }
    if (allocates_black) marks_.get_bitmap(entry.span)[word].set_bits(free & ~bits);
    span.free[word].set(bits);
  }
  const Batch batch{.run = {entry.span, info.pages},
                    .blocks = blocks.last(count),
                    .size_to_zero = span.needs_zeroing && holds_pointers(entry.kind) ? size : 0};
  span.free_count -= count;
  if (span.free_count == 0) {
    span.needs_zeroing = false;
    pages_.note_refilled(entry.span);
    unlist(entry);
  }
  return batch;
}

// Stale pointers in reclaimed blocks would keep garbage alive, so each run of them is zeroed.
void CentralFreeList::prepare_batch(const Batch& batch) {
  spans_.prepare_for_writing(batch.run);
  const std::size_t size = batch.size_to_zero;
  if (size == 0) return;
  const Range all{address_of(batch.blocks.back()), address_of(batch.blocks.front()) + size};
  if (all.size() == batch.blocks.size() * size) {
    std::memset(pointer_to(all.begin), 0, all.size());
    return;
  }
  Range run = Range::sized(all.begin, 0);
  for (auto block = batch.blocks.rbegin(); block != batch.blocks.rend(); ++block) {
    if (address_of(*block) != run.end) {
      std::memset(pointer_to(run.begin), 0, run.size());
      run.begin = address_of(*block);
    }
    run.end = address_of(*block) + size;
  }
  std::memset(pointer_to(run.begin), 0, run.size());
}

void CentralFreeList::return_blocks(std::span<void* const> blocks) {
  std::unique_lock<Mutex> locked;
  for (auto next = blocks.begin(); next != blocks.end();) {
    const PageEntry entry = page_map_.entry(page_map_.page_at(address_of(*next)));
    if (!entry.in_use() || entry.is_large())
      os::fatal("free(%p): the block was already free", *next);
    Shard& shard = shard_of(entry.span);
    if (locked.mutex() != &shard.lock) {
      if (locked) locked.unlock();
      locked = std::unique_lock(shard.lock);
    }
    const SizeClassInfo info = kSizeClasses[entry.size_class];
    const Range range =
        Range::sized(page_map_.address_of(entry.span), std::size_t{info.blocks} * info.size);
    Span& span = page_map_.span(entry.span);
    const auto first = next;
    do {
      const std::size_t index = info.index_at(address_of(*next) - range.begin);
      const std::uint64_t bits = span.free[index / 64].get();
      if ((bits & bit_of(index)) != 0 || index >= info.blocks) {
        os::fatal("free(%p): the block was already free", *next);
      }
      span.free[index / 64].set(bits | bit_of(index));
      ++next;
    } while (next != blocks.end() && range.contains(address_of(*next)));
    span.free_count += next - first;
    span.idle_epochs = std::min<std::uint8_t>(span.idle_epochs, kIdleEpochsBeforePurge - 1);
    relist(entry, kFreeShareAfterFree);
  }
}

void CentralFreeList::relist(PageEntry entry, unsigned free_share) {
  GCM_DCHECK(get_lock(entry.span).is_locked());
  const Span& span = page_map_.span(entry.span);
  const SizeClassInfo& info = kSizeClasses[entry.size_class];
  if (span.free_count == info.blocks) {
    unlist(entry);
    if (free_share == kFreeShareAfterFree || marks_.count_marked(entry) != 0) {
      marks_.missed_pages().insert(PageRun{entry.span, info.pages});
    }
    spans_.release(entry.span,
                   span.needs_zeroing ? Contents::kReclaimedData : Contents::kFreedData);
  } else if (span.free_count * free_share >= info.blocks) {
    const bool is_sparse = (info.blocks - span.free_count) * kSparseShare <= info.blocks;
    shard_of(entry.span)
        .move_to_list(page_map_, entry.bin(), entry.span,
                      is_sparse ? SpanListKind::kSparse : SpanListKind::kDense);
  }
}

void CentralFreeList::unlist(PageEntry span) {
  shard_of(span.span).move_to_list(page_map_, span.bin(), span.span, SpanListKind::kNone);
}

void* CentralFreeList::allocate_in(PageIndex first, BinIndex bin) {
  void* block = nullptr;
  with_locked_span(first, [&](PageEntry entry) {
    if (entry.bin() != bin || page_map_.span(first).free_count == 0) return;
    prepare_batch(take_from_span(entry, {&block, 1}));
    counters_.net_growth += kSizeClasses[entry.size_class].size;
  });
  return block;
}

void* CentralFreeList::allocate_uncached(BinIndex bin, Address caller) {
  const SuspendDeferralScope deferred;
  void* block = nullptr;
  if (take_blocks(0, bin, {&block, 1}) == 0) return nullptr;
  const std::size_t size = kSizeClasses[class_of(bin)].size;
  counters_.net_growth += static_cast<std::ptrdiff_t>(size);
  store_site_tag(address_of(block) + size, make_site_tag(caller));
  return block;
}

void CentralFreeList::free_uncached(const Block& block) {
  const SuspendDeferralScope deferred;
  void* start = pointer_to(block.range.begin);
  store_site_tag(block.range.end, kFreedTag);
  return_blocks({&start, 1});
  counters_.net_growth -= static_cast<std::ptrdiff_t>(block.range.size());
}

void CentralFreeList::with_locked_span(PageIndex page, FunctionRef<void(PageEntry)> visit) {
  Shard& shard = shard_of(page);
  const MutexLock locked(shard.lock);
  const PageEntry entry = page_map_.entry(page);
  if (entry.span == page && !entry.is_large() && &shard_of(page) == &shard) visit(entry);
}

}  // namespace gcm

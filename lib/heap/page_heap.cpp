#include "heap/page_heap.hpp"

#include <algorithm>
#include <bit>
#include <mutex>

#include "platform/linux/memory_lock.hpp"

namespace gcm {
namespace {

// Enough for a thread that fills memory as fast as it can, while the next request is served.
constexpr std::size_t kHugePagesAhead = 2;

// The first page in [from, limit) whose membership in `set` is `is_member`, or `limit`.
PageIndex find_page(PageIndex from, PageIndex limit, const PageSet& set, bool is_member) {
  return from < limit ? set.find({from, limit - from}, is_member) : limit;
}

}  // namespace

std::optional<PageHeap::Allocation> PageHeap::allocate(std::size_t count, std::size_t alignment,
                                                       bool may_grow) {
  const MutexLock locked(lock_);
  if (pooled_pages_ >= count) {
    if (const auto run = find(pooled_, pool_hints_, count, alignment)) return take(*run);
  }
  if (!may_grow) return std::nullopt;
  for (;;) {
    auto run = find(free_, free_hints_, count, alignment);
    if (!run && grow(count + alignment - 1)) run = find(free_, free_hints_, count, alignment);
    if (!run) return std::nullopt;
    const PageMapper::Result result = make_usable(*run);
    if (result == PageMapper::Result::kMapped) return take(*run);
    if (result == PageMapper::Result::kRefused) return std::nullopt;
  }
}

std::optional<PageHeap::Allocation> PageHeap::allocate_at(PageRun run) {
  const MutexLock locked(lock_);
  const PageIndex limit = std::min(run.end(), page_map_.page_count());
  if (find_page(run.first, limit, free_, false) < limit) return std::nullopt;
  if (run.end() > page_map_.page_count() && !grow(run.count)) return std::nullopt;
  if (make_usable(run) != PageMapper::Result::kMapped) return std::nullopt;
  return take(run);
}

PageMapper::Result PageHeap::make_usable(PageRun run) {
  // `run` and up to `pages` of the free ones after it, to the end of a huge page.
  const auto extend = [&](std::size_t pages) {
    const PageIndex limit = std::min<std::size_t>(align_up(run.end() + pages, kPagesPerHugePage),
                                                  page_map_.page_count());
    return PageRun{run.first, find_page(run.end(), limit, free_, false) - run.first};
  };
  // A mapping call waits for prefault_ahead(), so it maps a quarter more at a time, unless each
  // mapped page counts against RLIMIT_MEMLOCK.
  constexpr std::size_t kPrefaultedPages = kHugePagesAhead * kPagesPerHugePage;
  if (os::memory_lock != os::MemoryLock::kLimited && !mapper_.is_usable(extend(kPrefaultedPages))) {
    const PageMapper::Result result =
        map_pages(extend(std::max(2 * kPrefaultedPages, mapper_.mapped_bytes() / kPageSize / 4)));
    if (result != PageMapper::Result::kRefused) return result;
  }
  return map_pages(run);
}

PageMapper::Result PageHeap::map_pages(PageRun run) {
  return mapper_.map(run, [this](PageRun unusable) { free_.erase(unusable); });
}

void PageHeap::remove_from_pool(PageRun run) {
  pooled_.for_each_run(run, true, [this](PageRun pooled) { pooled_pages_ -= pooled.count; });
  for (PageSet* set : {&pooled_, &idle_, &needs_zeroing_, &prefaulted_}) set->erase(run);
}

void PageHeap::unmap_free_runs(std::size_t min_pages, PageMapper::RunVisitor visit) {
  const MutexLock locked(lock_);
  free_.for_each_run({0, page_map_.page_count()}, true, [&](PageRun run) {
    if (run.count < min_pages) return;
    // A scan of the block before `run` reads into its first page, which leaves the pool as zeroes.
    // The page after the heap's last has no other use.
    const PageRun first{run.first, 1};
    if (pooled_.contains_any(first) && !mapper_.reset(first)) return;
    remove_from_pool(first);
    const bool is_last = run.end() == page_map_.page_count();
    mapper_.for_each_mapped_run({first.end(), run.count - (is_last ? 0 : 1)}, [&](PageRun mapped) {
      if (!mapper_.unmap(mapped)) return;
      remove_from_pool(mapped);
      for (std::size_t group = align_up(mapped.first, 64) / 64; group < mapped.end() / 64; ++group)
        page_map_.purge_side_tables(group);
      visit(mapped);
    });
  });
}

bool PageHeap::register_mapped_pages() {
  const MutexLock locked(lock_);
  return mapper_.register_mapped_pages();
}

void PageHeap::release(PageRun run, Contents contents) {
  const MutexLock locked(lock_);
  add_free(run);
  pooled_.insert(run);
  if (contents == Contents::kReclaimedData) needs_zeroing_.insert(run);
  lower_hints(pool_hints_, run.first);
  pooled_pages_.store(pooled_pages_ + run.count, std::memory_order_relaxed);
  used_pages_.store(used_pages_ - run.count, std::memory_order_relaxed);
}

std::size_t PageHeap::purge(bool everything) {
  std::size_t purged_bytes = 0;
  bool has_waiters = false;
  // A group at a time, since allocating threads wait meanwhile.
  for (std::size_t group = 0; group < page_map_.group_count(); ++group) {
    const auto resident = [&] { return pooled_.get_group(group) | prefaulted_.get_group(group); };
    if (resident() == 0) continue;
    if (std::exchange(has_waiters, false)) Mutex::yield_to_waiters();
    const MutexLock locked(lock_);
    const std::uint64_t pooled = pooled_.get_group(group);
    const std::uint64_t due = everything ? resident() : idle_.get_group(group);
    for_each_bit_run(due, [&](unsigned first, unsigned count) {
      const PageRun run{static_cast<PageIndex>((group * 64) + first), count};
      if (!os::discard(page_map_.range_of(run))) return;
      for (PageSet* set : {&pooled_, &needs_zeroing_, &prefaulted_}) {
        set->erase(run);
      }
      purged_.insert(run);
      purged_bytes += run.bytes();
    });
    pooled_pages_ -= std::popcount(pooled & ~pooled_.get_group(group));
    if (~get_purged_free_pages(group) == 0) page_map_.purge_side_tables(group);
    idle_.set_group(group, resident());
    has_waiters = lock_.has_waiters();
  }
  return purged_bytes;
}

std::uint64_t PageHeap::get_purged_free_pages(std::size_t group) const {
  return free_.get_group(group) & ~pooled_.get_group(group);
}

void PageHeap::update_huge_page_advice() {
  for (std::size_t group = kHugePagesFrom / kPageSize / 64; group < page_map_.group_count();
       ++group) {
    if (purged_.get_group(group) == 0 && small_pages_.get_group(group) == 0) continue;
    const MutexLock locked(lock_);
    if (~get_purged_free_pages(group) == 0) purged_.set_group(group, 0);
    const bool has_holes = purged_.get_group(group) != 0;
    if (has_holes == (small_pages_.get_group(group) != 0)) continue;
    small_pages_.set_group(group, has_holes ? ~std::uint64_t{0} : 0);
    mapper_.for_each_mapped_run({static_cast<PageIndex>(group * 64), 64}, [&](PageRun run) {
      (has_holes ? os::forbid_huge_pages : os::prefer_huge_pages)(page_map_.range_of(run));
    });
  }
}

void PageHeap::prefault_ahead() {
  std::unique_lock locked(lock_);
  if (frontier_ == kNoPage) return;
  PageRun run{
      static_cast<PageIndex>(align_up(std::exchange(frontier_, kNoPage), kPagesPerHugePage)),
      kPagesPerHugePage};
  for (std::size_t step = 0; step < kHugePagesAhead; ++step, run.first = run.end()) {
    if (run.end() > page_map_.page_count() ||
        find_page(run.first, run.end(), free_, false) < run.end() || pooled_.contains_any(run) ||
        prefaulted_.contains_any(run) || !mapper_.is_usable(run)) {
      continue;
    }
    prefaulted_.insert(run);
    locked.unlock();
    os::populate(page_map_.range_of(run));
    locked.lock();
  }
}

std::optional<PageRun> PageHeap::find(const PageSet& set, Hints& hints, std::size_t count,
                                      std::size_t alignment) {
  const PageIndex limit = page_map_.page_count();
  const std::size_t hinted = std::min(count, hints.size());
  PageIndex& hint = hints[hinted - 1];
  bool hint_settled = false;
  for (PageIndex begin = hint; (begin = find_page(begin, limit, set, true)) < limit;) {
    const std::size_t first =
        (align_up(page_map_.address_of(begin), alignment * kPageSize) - page_map_.address_of(0)) /
        kPageSize;
    const PageIndex end = find_page(begin, std::min<std::size_t>(first + count, limit), set, false);
    if (!hint_settled) hint = begin;
    hint_settled |= end - begin >= hinted;
    if (end == first + count) {
      return PageRun{static_cast<PageIndex>(first), static_cast<std::uint32_t>(count)};
    }
    begin = end;
  }
  if (!hint_settled) hint = limit;
  return std::nullopt;
}

std::size_t PageHeap::count_free_pages_at_end() const {
  PageIndex page = page_map_.page_count();
  while (page > 0 && free_.contains(page - 1)) --page;
  return page_map_.page_count() - page;
}

// Makes the free run at the end of the heap at least `pages` long.
bool PageHeap::grow(std::size_t pages) {
  const auto added = page_map_.grow(pages - std::min(pages, count_free_pages_at_end()));
  if (added) add_free(*added);
  return added.has_value();
}

PageHeap::Allocation PageHeap::take(PageRun run) {
  Allocation taken{.run = run, .contents = Contents::kZero, .used_before = {run.first, 0}};
  std::size_t pooled = 0;
  pooled_.for_each_run(run, true, [&](PageRun part) {
    if (pooled == 0) taken.used_before.first = part.first;
    taken.used_before.count = part.end() - taken.used_before.first;
    pooled += part.count;
  });
  if (pooled != 0) {
    const bool stale = needs_zeroing_.contains_any(run);
    taken.contents = stale ? Contents::kReclaimedData : Contents::kFreedData;
  }
  for (PageSet* set : {&free_, &pooled_, &idle_, &needs_zeroing_, &prefaulted_, &purged_}) {
    set->erase(run);
  }
  if (pooled < run.count) note_fresh(run, run.count - pooled);
  pooled_pages_.store(pooled_pages_ - pooled, std::memory_order_relaxed);
  used_pages_.store(used_pages_ + run.count, std::memory_order_relaxed);
  return taken;
}

void PageHeap::note_fresh(PageRun run, std::size_t fresh) {
  const std::size_t before = fresh_pages_;
  fresh_pages_.store(before + fresh, std::memory_order_relaxed);
  // A bigger block may never be touched, and says nothing of what comes next.
  if (run.count > kPagesPerHugePage ||
      (before + fresh) / kPagesPerHugePage == before / kPagesPerHugePage)
    return;
  frontier_ = run.end();
  has_grown_.store(true, std::memory_order_relaxed);
}

void PageHeap::add_free(PageRun run) {
  free_.insert(run);
  lower_hints(free_hints_, run.first);
}

// New pages at `page` may complete a run that starts a little below it.
void PageHeap::lower_hints(Hints& hints, PageIndex page) {
  for (PageIndex below = 0; below < hints.size(); ++below) {
    hints[below] = std::min(hints[below], page - std::min(page, below));
  }
}

}  // namespace gcm

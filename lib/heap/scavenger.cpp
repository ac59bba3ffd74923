#include "heap/scavenger.hpp"

#include <algorithm>
#include <cstdlib>
#include <utility>

namespace gcm {
namespace {

constexpr std::size_t kMinGrowthBetweenChecks = 16 * kMiB;

}  // namespace

bool Scavenger::end_epoch(std::ptrdiff_t growth, bool purges_pool) {
  // At this rate the program will soon have used what is free.
  const bool is_refilling =
      growth > static_cast<std::ptrdiff_t>(pages_.pooled_bytes() / 8) + (4 * kMinNotableChange);
  bool has_more = is_refilling || std::abs(growth) >= kMinNotableChange;
  if (!is_refilling) {
    has_more |= pages_.purge(purges_pool) != 0;
    has_more |= purge_within_spans(false);
    pages_.update_huge_page_advice();
  }
  const std::size_t pooled = pages_.pooled_bytes();
  epoch_end_ = os::now() + kEpochLength;
  return std::exchange(pooled_at_last_epoch_, pooled) != pooled || has_more;
}

void Scavenger::purge_stranded_blocks() {
  const std::size_t allocated = counters_.get_allocated_bytes();
  const std::size_t fresh = pages_.fresh_bytes();
  if (fresh - fresh_at_last_check_ < std::max(allocated / 4, kMinGrowthBetweenChecks)) return;
  fresh_at_last_check_ = fresh;
  if (pages_.used_bytes() <= 2 * allocated) return;
  purge_within_spans(false);
  pages_.update_huge_page_advice();
}

bool Scavenger::purge_all() {
  purge_within_spans(true);
  const bool had_free_pages = pages_.purge(true) != 0;
  pages_.update_huge_page_advice();
  return had_free_pages;
}

bool Scavenger::purge_within_spans(bool skips_decay) {
  bool has_more = false;
  bool has_waiters = false;
  const auto decay = [&](PageEntry entry) {
    Span& span = page_map_.span(entry.span);
    // Fuller spans have little to purge, and are not worth splitting a huge page for.
    if (span.idle_epochs == kIdleEpochsBeforePurge ||
        span.free_count * 2 < kSizeClasses[entry.size_class].blocks) {
      return;
    }
    span.idle_epochs = skips_decay ? kIdleEpochsBeforePurge : span.idle_epochs + 1;
    if (span.idle_epochs < kIdleEpochsBeforePurge) {
      has_more = true;
      return;
    }
    if (purge_free_runs(entry)) pages_.note_purged(entry.span);
    has_waiters = central_free_list_.get_lock(entry.span).has_waiters();
  };
  spans_.small_spans().for_each([&](PageIndex first) {
    central_free_list_.with_locked_span(first, decay);
    if (std::exchange(has_waiters, false)) Mutex::yield_to_waiters();
  });
  return has_more;
}

// False if no system page lies wholly within a run of free blocks.
bool Scavenger::purge_free_runs(PageEntry entry) {
  const SizeClassInfo& info = kSizeClasses[entry.size_class];
  const Address start = page_map_.address_of(entry.span);
  Range run;
  bool has_purged = false;
  const auto purge_run = [&] {
    const Range whole{align_up(run.begin, kSystemPageSize), align_down(run.end, kSystemPageSize)};
    if (!whole.empty()) has_purged |= os::discard(whole);
  };
  for (std::size_t word = 0; word < info.bitmap_words(); ++word) {
    const std::uint64_t free = page_map_.span(entry.span).free[word].get();
    for_each_bit_run(free, [&](unsigned first, std::size_t count) {
      const Range blocks =
          Range::sized(start + (((word * 64) + first) * info.size), count * info.size);
      if (blocks.begin != run.end) {
        purge_run();
        run.begin = blocks.begin;
      }
      run.end = blocks.end;
    });
  }
  purge_run();
  return has_purged;
}

}  // namespace gcm

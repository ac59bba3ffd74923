#include "heap/sweeper.hpp"

#include <cstring>

#include "base/check.hpp"
#include "heap/central_free_list.hpp"
#include "heap/large_object_space.hpp"

namespace gcm {

Sweeper::Sweeper(PageMap& page_map, MarkBitmap& marks, SpanAllocator& spans,
                 CentralFreeList& central_free_list, LargeObjectSpace& large_objects,
                 HeapCounters& counters, bool poisons)
    : page_map_(page_map),
      marks_(marks),
      spans_(spans),
      central_free_list_(central_free_list),
      large_objects_(large_objects),
      counters_(counters),
      poisons_(poisons),
      young_spans_(page_map),
      tenured_spans_(page_map),
      unswept_spans_(page_map) {}

void Sweeper::clear_marks() {
  spans_.for_each_span([this](PageEntry span) { marks_.clear_span(span); });
  marks_.missed_pages().clear();
  tenured_spans_.clear();
}

void Sweeper::begin(Scope scope) {
  GCM_DCHECK(!is_blocked());
  ++epoch_;
  const std::size_t groups = page_map_.group_count();
  for (std::size_t group = 0; group < groups; ++group) {
    const std::uint64_t chosen =
        scope == Scope::kYoungSpans
            ? young_spans_.get_group(group)
            : spans_.small_spans().get_group(group) | spans_.large_spans().get_group(group);
    unswept_spans_.set_group(group, chosen & ~spans_.uncollectable_spans().get_group(group));
    young_spans_.set_group(group, 0);
  }
  group_count_ = groups;
}

void Sweeper::unblock() {
  GCM_DCHECK(is_blocked());
  ++epoch_;
  cursor_ = 0;
}

void Sweeper::cancel() {
  if (!is_blocked()) return;
  for (std::size_t group = 0; group < page_map_.group_count(); ++group) {
    young_spans_.insert_group(group, unswept_spans_.get_group(group));
    unswept_spans_.set_group(group, 0);
  }
  ++epoch_;
}

void Sweeper::for_each_unswept_span(FunctionRef<void(PageEntry)> visit) {
  unswept_spans_.for_each([&](PageIndex first) { with_unswept_span(first, visit); });
}

void Sweeper::with_unswept_span(PageIndex first, FunctionRef<void(PageEntry)> visit) {
  const auto visit_if_unswept = [&](PageEntry span) {
    if (unswept_spans_.contains(first)) visit(span);
  };
  if (spans_.large_spans().contains(first)) {
    large_objects_.with_locked_span(first, visit_if_unswept);
  } else {
    central_free_list_.with_locked_span(first, visit_if_unswept);
  }
}

// A sequence lock: the bit must not come from a sweep that was cancelled before `epoch_` is read.
Sweeper::SpanState Sweeper::get_state(PageIndex first) const {
  for (;;) {
    const std::size_t epoch = epoch_;
    if (!unswept_spans_.contains(first)) return SpanState::kSwept;
    std::atomic_signal_fence(std::memory_order_acquire);
    if (epoch == epoch_) return epoch % 2 != 0 ? SpanState::kBlocked : SpanState::kUnswept;
  }
}

bool Sweeper::prepare_to_allocate(PageEntry span) {
  note_young(span.span);
  const SpanState state = get_state(span.span);
  if (state == SpanState::kUnswept) sweep_small(span);
  return state == SpanState::kBlocked || is_blocked();
}

void Sweeper::forget_span(PageIndex first) {
  for (PageSet* spans : {&young_spans_, &tenured_spans_, &unswept_spans_}) spans->erase(first);
}

std::uint64_t Sweeper::get_unswept(std::size_t group, bool large) const {
  return (large ? spans_.large_spans() : spans_.small_spans()).get_group(group) &
         unswept_spans_.get_group(group);
}

bool Sweeper::sweep_some() {
  // A suspension between claiming a group and sweeping it would let the next sweep's cursor skip
  // it.
  const SuspendDeferralScope deferred;
  for (const std::size_t groups = group_count_; cursor_ < 2 * groups && !is_blocked();) {
    const std::size_t claimed = cursor_++;
    if (claimed >= 2 * groups) break;
    const bool large = claimed < groups;
    if (get_unswept(claimed % groups, large) != 0) {
      sweep_group(claimed % groups, large);
      return true;
    }
  }
  return false;
}

void Sweeper::finish() {
  while (sweep_some()) {
  }
  // A span leaves `unswept_spans_` only once it is done.
  for (std::size_t group = 0; group < group_count_; ++group) {
    sweep_group(group, true);
    sweep_group(group, false);
  }
}

void Sweeper::sweep_group(std::size_t group, bool large) {
  for_each_set_bit(get_unswept(group, large), [&](unsigned bit) {
    with_unswept_span((group * 64) + bit, [this](PageEntry span) {
      if (get_state(span.span) != SpanState::kUnswept) return;
      if (span.is_large()) {
        sweep_large(span);
        return;
      }
      sweep_small(span);
      if (tenured_spans_.contains(span.span)) {
        central_free_list_.unlist(span);
      } else {
        central_free_list_.relist(span, CentralFreeList::kFreeShareAfterSweep);
      }
    });
  });
}

void Sweeper::sweep_small(PageEntry entry) {
  GCM_DCHECK(central_free_list_.get_lock(entry.span).is_locked());
  Span& span = page_map_.span(entry.span);
  const SizeClassInfo& info = kSizeClasses[entry.size_class];
  std::size_t dead_count = 0;
  for (std::size_t word = 0; word < info.bitmap_words(); ++word) {
    const std::uint64_t dead = get_unmarked_blocks(entry, word);
    if (dead == 0) continue;
    span.free[word].set(span.free[word].get() | dead);
    dead_count += std::popcount(dead);
    if (!poisons_) continue;
    for_each_bit_run(dead, [&](unsigned first, std::size_t count) {
      const Address start = page_map_.address_of(entry.span) + (((word * 64) + first) * info.size);
      std::memset(pointer_to(start), kPoisonByte, count * info.size);
    });
  }
  if (dead_count != 0) {
    span.free_count += dead_count;
    span.needs_zeroing = true;
    span.idle_epochs = 0;
    counters_.reclaimed.fetch_add(dead_count * info.size, std::memory_order_relaxed);
  }
  unswept_spans_.erase(entry.span);
}

void Sweeper::sweep_large(PageEntry entry) {
  if (get_unmarked_blocks(entry, 0) == 0) {
    unswept_spans_.erase(entry.span);
    return;
  }
  const Range range = page_map_.range_of(page_map_.run_of(entry.span));
  if (poisons_) std::memset(pointer_to(range.begin), kPoisonByte, range.size());
  counters_.reclaimed += range.size();
  spans_.release(entry.span, Contents::kReclaimedData);
}

}  // namespace gcm

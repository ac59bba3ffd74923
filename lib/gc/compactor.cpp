#include "gc/compactor.hpp"

#include <algorithm>
#include <cstring>
#include <tuple>

#include "heap/movable.hpp"

namespace gcm {
namespace {

// A span with fewer free blocks than one in this many is left as it is.
constexpr std::size_t kMinFreeShareToCompact = 4;

// Compacting has to gain at least this much, and this share of the heap, as its inverse.
constexpr std::size_t kMinGain = kMiB;
constexpr std::size_t kAllocatedPerGain = 8;

}  // namespace

void Compactor::plan(bool is_forced) {
  if (has_work_ || !heap_.spans().has_had_movable_spans()) return;
  std::size_t free_bytes = 0;
  const auto add_candidate = [&](PageEntry entry) {
    const SizeClassInfo& info = kSizeClasses[entry.size_class];
    const std::size_t free = page_map_.span(entry.span).free_count;
    if (!is_movable(entry.kind) || free * kMinFreeShareToCompact < info.blocks) return;
    plan_.push_back({.bin = bin_of(entry.size_class, entry.kind),
                     .eighths_in_use = static_cast<std::uint8_t>(8 - (free * 8 / info.blocks)),
                     .span = entry.span});
    free_bytes += free * info.size;
  };
  heap_.spans().small_spans().for_each(
      [&](PageIndex first) { heap_.central_free_list().with_locked_span(first, add_candidate); });
  // Among equals, low addresses are filled, so that whole huge pages come free.
  std::ranges::sort(plan_, {}, [](Candidate candidate) {
    return std::tuple(candidate.bin, candidate.eighths_in_use, ~candidate.span);
  });
  const bool is_worthwhile =
      free_bytes >= std::max(kMinGain, heap_.allocated_bytes() / kAllocatedPerGain);
  has_work_ = (is_worthwhile || is_forced) && find_next_source();
  if (!has_work_) drop_plan();
}

void Compactor::drop_plan() {
  plan_ = Vector<Candidate>();
  source_ = destinations_end_ = bin_end_ = 0;
  has_work_ = false;
}

// Goes on to the next bin while this one has no two spans left.
bool Compactor::find_next_source() {
  while (source_ + 1 >= destinations_end_) {
    if (bin_end_ == plan_.size()) return false;
    source_ = bin_end_;
    bin_end_ = destinations_end_ =
        std::ranges::upper_bound(plan_, plan_[source_].bin, {}, &Candidate::bin) - plan_.begin();
  }
  return true;
}

// It takes what is left of the pause goal. Where pauses are long anyway, it takes its share of
// them.
void Compactor::evacuate(Instant pause_began, Duration pause_goal) {
  const Instant now = os::now();
  const Instant deadline = std::max(pause_began + (pause_goal * 3 / 4),
                                    now + (std::max(pause_goal, now - pause_began) / 4));
  references_.for_each_link_address([this](Address address) {
    const auto block = page_map_.block_at(address);
    if (block && is_movable(block->entry.kind)) heap_.marks().anchor(*block);
  });
  for (; find_next_source(); ++source_) {
    const Candidate source = plan_[source_];
    // The span may have changed since it was planned.
    const PageEntry entry = page_map_.entry(source.span);
    const bool may_move =
        entry.span == source.span && bin_of(entry.size_class, entry.kind) == source.bin;
    if (may_move && !move_out_of(source, deadline)) return;
  }
  drop_plan();
}

// False if the deadline came first, though never before some progress.
bool Compactor::move_out_of(Candidate source, Instant deadline) {
  const Span& span = page_map_.span(source.span);
  MarkBitmap& marks = heap_.marks();
  const SizeClassInfo& info = kSizeClasses[class_of(source.bin)];
  for (std::size_t word = 0; word < info.bitmap_words(); ++word) {
    std::uint64_t unanchored = marks.get_bitmap(source.span)[word].get() & ~span.free[word].get() &
                               ~marks.get_anchors(source.span, word);
    for (; unanchored != 0; unanchored &= unanchored - 1) {
      const std::size_t index = (word * 64) + std::countr_zero(unanchored);
      const Range block =
          Range::sized(page_map_.address_of(source.span) + (index * info.size), info.size);
      void** handle = find_handle(block);
      if (handle == nullptr || references_.is_annotated(*page_map_.block_at(block.begin))) continue;
      void* copy = take_destination();
      if (copy == nullptr) return true;
      *handle = std::memcpy(copy, pointer_to(block.begin), block.size());
      marks.mark(*page_map_.block_at(address_of(copy)));
      marks.unmark(*page_map_.block_at(block.begin));
      // So that even a minor sweep takes the old copy, and releases the span.
      heap_.sweeper().note_young(source.span);
      heap_.sweeper().tenured_spans().erase(source.span);
      moved_bytes_.store(moved_bytes_ + info.size, std::memory_order_relaxed);
      if (os::now() >= deadline) return false;
    }
  }
  return true;
}

// Null unless the block and a handle name each other. A stale pointer can mark a dead block.
void** Compactor::find_handle(Range block) const {
  const auto handle =
      page_map_.block_at(page_map_.zone().begin + movable::get_handle_offset(block));
  if (!handle || handle->entry.kind != BlockKind::kHandle) return nullptr;
  auto* target = pointer_to<void*>(handle->range.begin);
  return address_of(*target) == block.begin ? target : nullptr;
}

void* Compactor::take_destination() {
  for (; destinations_end_ > source_ + 1; --destinations_end_) {
    const Candidate destination = plan_[destinations_end_ - 1];
    if (void* block = heap_.central_free_list().allocate_in(destination.span, destination.bin))
      return block;
  }
  return nullptr;
}

}  // namespace gcm

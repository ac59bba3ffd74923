#include "gc/root_marker.hpp"

#include <algorithm>

#include "base/check.hpp"

namespace gcm {
namespace {

// From the general registers to the end of the AVX-512 state.
constexpr std::size_t kSignalFrameSize = 3 * kKiB;

constexpr std::size_t kMaxUsualBias = kMiB;

}  // namespace

void RootMarker::begin_cycle(bool has_marks) {
  has_marks_ = has_marks;
  has_listed_dirty_pages_ = false;
  has_seen_frees_ = false;
}

Status RootMarker::write_protect_and_scan() {
  Vector<Range> dirty;
  remembered_set_.write_protect_all([&](Range pages) { dirty.push_back(pages); });
  // Shared mappings cannot be write-protected, so the pause reads them whole anyway.
  const Status status = roots_.mappings.enumerate_ranges(
      {.world_stopped = false, .write_protects = true, .with_shared = false});
  if (!status) return status;
  if (observer_ != nullptr) observer_->on_sync_point(SyncPoint::kWriteProtected);
  MarkingVisitor visitor(marker_);
  if (has_marks_) {
    for (const Range pages : dirty) rescan(visitor, pages);
  }
  return scan_roots(visitor);
}

Status RootMarker::enumerate_in_pause(Address own_stack, bool only_unfrozen) {
  GCM_DCHECK(ThreadSuspender::is_world_stopped());
  // The program may have closed them while it ran.
  if (const Status status = roots_.open_files(); !status) return status;
  const bool is_tracking = dirty_page_tracker_.is_started() && dirty_page_tracker_.start();
  roots_.kernel_roots.drop_delivered();
  is_partial_ = only_unfrozen;
  roots_.enumerate_thread_stacks(own_stack);
  dead_stacks_.clear();
  for (const ThreadStack& stack : roots_.thread_stacks()) {
    if (!stack.dead.empty()) dead_stacks_.push_back(stack.dead);
  }
  return roots_.mappings.enumerate_ranges(
      {.write_protects = is_tracking && has_marks_, .only_unfrozen = only_unfrozen});
}

Status RootMarker::scan_in_pause(Address own_stack) {
  GCM_DCHECK(ThreadSuspender::is_world_stopped());
  // Marking cached blocks would make them old at birth, and with them all they come to point to.
  has_seen_frees_ |= heap_.caches().flush_suspended_caches();
  MarkingVisitor visitor(marker_);
  has_listed_dirty_pages_ = has_marks_;
  if (has_marks_) {
    remembered_set_.update();
    for (const Range pages : remembered_set_.dirty_pages()) rescan(visitor, pages);
  }
  heap_.caches().for_each_cached_block([&](BinIndex, Address block) { visitor.mark(block); });
  visitor.mark(own_stack);
  roots_.world.for_each_register_root(heap_.page_map().range(),
                                      [&](Address root) { visitor.mark(root); });
  Vector<Range> dead_after_pause = scan_live_stacks(visitor);
  const Status status = scan_roots(visitor);
  // A snapshot has yet to read the frames.
  if (!is_partial_) dead_stacks_ = std::move(dead_after_pause);
  return status;
}

Status RootMarker::scan_roots(MarkingVisitor& visitor) {
  has_marks_ = true;
  roots_.for_each_implicit_root([&](Address root) { visitor.mark(root); }, false);
  mark_uncollectable_blocks(visitor);
  return scan_mappings(visitor);
}

Status RootMarker::scan_private_mappings() {
  MarkingVisitor visitor(marker_);
  return roots_.mappings.enumerate_ranges({.with_shared = false}).and_then([&] {
    return scan_mappings(visitor);
  });
}

Status RootMarker::scan_mappings(MarkingVisitor& visitor) {
  return roots_.mappings.read_gathered(
      [&](Range copy, Address origin) { scan_copy(visitor, copy, origin); });
}

// Outside a pause the dead parts of the stacks are only a guess, which scan_live_stacks() corrects.
void RootMarker::scan_copy(MarkingVisitor& visitor, Range copy, Address origin) const {
  Range rest = Range::sized(origin, copy.size());
  const auto scan_part = [&](Range part, bool is_stale) {
    if (part.empty()) return;
    visitor.scan_root(Range::sized(copy.begin + (part.begin - origin), part.size()), part.begin,
                      is_stale);
  };
  for (auto stack = std::ranges::upper_bound(dead_stacks_, origin, {}, &Range::end);
       stack != dead_stacks_.end() && stack->begin < rest.end; ++stack) {
    const Range dead = stack->clipped_to(rest);
    if (dead.empty()) continue;
    scan_part({rest.begin, dead.begin}, false);
    scan_part(dead, true);
    rest.begin = dead.end;
  }
  scan_part(rest, false);
}

// Returns what is dead once the threads have resumed, which includes their signal frames.
Vector<Range> RootMarker::scan_live_stacks(MarkingVisitor& visitor) {
  biased_pointers_.reset(heap_.page_map().range());
  alignas(Address) std::array<std::byte, 16 * kKiB> buffer;
  Vector<std::pair<Address, Range>> register_files;
  roots_.world.for_each_register_file([&](Address stack_pointer, Range registers) {
    register_files.emplace_back(stack_pointer, registers);
  });
  std::ranges::sort(register_files, {}, &std::pair<Address, Range>::first);
  Vector<Range> dead_stacks_after_pause = dead_stacks_;
  auto register_file = register_files.begin();
  for (const ThreadStack& stack : roots_.thread_stacks()) {
    if (stack.live.begin == 0) continue;  // A worker coordinates.
    for (; register_file != register_files.end() && register_file->first <= stack.live.begin;
         ++register_file) {
      const Range registers = register_file->second;
      if (registers.empty()) continue;
      visitor.scan_root(registers, registers.begin);
      biased_pointers_.add_words(registers);
      dead_stacks_after_pause.push_back(Range::sized(registers.begin, kSignalFrameSize));
    }
    read_in_pieces(roots_.memory, stack.live, buffer, [&](Range copy, Address origin) {
      visitor.scan_root(copy, origin);
      biased_pointers_.add_words(copy);
    });
  }
  std::ranges::sort(dead_stacks_after_pause, {}, &Range::begin);
  return dead_stacks_after_pause;
}

void RootMarker::defer_biased_pointers() {
  if (!marker_.settings().follows_biased_pointers) return;
  MarkingVisitor visitor(marker_);
  const PageMap& page_map = heap_.page_map();
  // Any pointer plus any size hits some large block, so of the distant ones only the nearest
  // counts.
  Vector<std::pair<std::size_t, Address>> distant_large_blocks;
  biased_pointers_.for_each_sum([&](Address base, Address sum) {
    const auto block = page_map.block_at(sum);
    if (!block || (heap_.marks().is_marked(*block) && !is_movable(block->entry.kind)) ||
        heap_.is_free(*block))
      return;
    const Address start = block->range.begin;
    const std::size_t bias = std::max(base, start) - std::min(base, start);
    if (block->entry.is_large() && bias > kMaxUsualBias && page_map.range().contains(base)) {
      const auto around_base = page_map.block_at(base);
      if (!around_base || around_base->range.begin != base)
        distant_large_blocks.emplace_back(bias, start);
    } else {
      visitor.defer(Ambiguity::kBiased, start);
    }
  });
  if (!distant_large_blocks.empty())
    visitor.defer(Ambiguity::kBiased, std::ranges::min(distant_large_blocks).second);
  biased_pointers_.reset({});
}

void RootMarker::mark_uncollectable_blocks(MarkingVisitor& visitor) const {
  heap_.spans().uncollectable_spans().for_each([&](PageIndex first) {
    const PageEntry span = heap_.page_map().entry(first);
    if (span.span != first) return;
    for (std::size_t word = 0; word < MarkBitmap::get_word_count(span); ++word) {
      const std::uint64_t unmarked = heap_.sweeper().get_unmarked_blocks(span, word);
      if (unmarked != 0) visitor.mark_blocks(span, word, unmarked);
    }
  });
}

void RootMarker::rescan(MarkingVisitor& visitor, Range pages) const {
  if (observer_ == nullptr || observer_->rescans_dirty_pages()) visitor.rescan(pages);
}

}  // namespace gcm

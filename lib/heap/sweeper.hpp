// Lazy sweeping. It moves unmarked blocks to their span's free bitmap without reading them. A span
// is swept under its lock by whoever gets to it first: a worker, or a thread that needs memory.
//
// A sweep starts out blocked: its spans are chosen, but their marks may still grow. Until it is
// unblocked, all blocks are allocated marked (black allocation): the sweep must not take them, and
// a hidden one may receive the only pointer to a block that it would.
#pragma once

#include <atomic>

#include "base/function_ref.hpp"
#include "heap/heap_counters.hpp"
#include "heap/span_allocator.hpp"

namespace gcm {

class CentralFreeList;
class LargeObjectSpace;

// What overwrites reclaimed blocks under `stress`.
inline constexpr unsigned char kPoisonByte = 0xdb;

class Sweeper {
 public:
  enum class Scope : std::uint8_t { kYoungSpans, kAllSpans };

  Sweeper(PageMap& page_map, MarkBitmap& marks, SpanAllocator& spans,
          CentralFreeList& central_free_list, LargeObjectSpace& large_objects,
          HeapCounters& counters, bool poisons);

  // For the thread that runs the cycle.

  // Before a full cycle. Sweeping has finished, and no marker runs.
  void clear_marks();
  // With the world stopped. The sweep is blocked afterwards.
  void begin(Scope scope);
  void unblock();
  // Ends a blocked sweep, if there is one. Its spans stay young, so the next sweep covers them.
  void cancel();
  // Calls `visit` for each span of the blocked sweep, with the span's lock held.
  void for_each_unswept_span(FunctionRef<void(PageEntry)> visit);
  void with_unswept_span(PageIndex first, FunctionRef<void(PageEntry)> visit);

  // Any thread.

  // Sweeps a few spans, large ones first. False if there were none left to claim.
  bool sweep_some();
  // Also waits for other sweepers.
  void finish();
  [[nodiscard]] bool is_blocked() const { return epoch_ % 2 != 0; }

  // One word of the blocks of `span` that are allocated and unmarked.
  [[nodiscard]] std::uint64_t get_unmarked_blocks(PageEntry span, std::size_t word) const {
    const std::uint64_t unmarked = ~marks_.get_bitmap(span.span)[word].get();
    if (span.is_large()) return unmarked & 1;
    return unmarked & kSizeClasses[span.size_class].valid_bits(word) &
           ~page_map_.span(span.span).free[word].get();
  }

  // Young spans may hold unmarked blocks.
  [[nodiscard]] const PageSet& young_spans() const { return young_spans_; }
  [[nodiscard]] const PageSet& unswept_spans() const { return unswept_spans_; }
  void note_young(PageIndex first) { young_spans_.insert(first); }
  // Minor sweeps do not list the free blocks of a tenured span, so it can stay write-protected.
  [[nodiscard]] const PageSet& tenured_spans() const { return tenured_spans_; }
  PageSet& tenured_spans() { return tenured_spans_; }

  // With the span's lock held.

  // Invariant "swept before use". Returns whether the allocation has to be black instead.
  [[nodiscard]] bool prepare_to_allocate(PageEntry span);
  void forget_span(PageIndex first);

 private:
  enum class SpanState : std::uint8_t { kSwept, kBlocked, kUnswept };

  [[nodiscard]] SpanState get_state(PageIndex first) const;
  [[nodiscard]] std::uint64_t get_unswept(std::size_t group, bool large) const;
  void sweep_group(std::size_t group, bool large);
  void sweep_small(PageEntry entry);
  void sweep_large(PageEntry entry);

  PageMap& page_map_;
  MarkBitmap& marks_;
  SpanAllocator& spans_;
  CentralFreeList& central_free_list_;
  LargeObjectSpace& large_objects_;
  HeapCounters& counters_;
  const bool poisons_;
  PageSet young_spans_;
  PageSet tenured_spans_;
  PageSet unswept_spans_;

  std::atomic<std::size_t> epoch_ = 0;  // Odd while the sweep is blocked.
  // Counts through the groups twice: for large blocks, then for small spans.
  std::atomic<std::size_t> cursor_ = 0;
  std::atomic<std::size_t> group_count_ = 0;
};

}  // namespace gcm

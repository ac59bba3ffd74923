#pragma once

#include "gc/marker.hpp"

namespace gcm {

// A tagged word amid random data counts only this far into a large block. Such data would otherwise
// keep every large block alive.
inline constexpr std::size_t kMaxRandomPointerDepth = 4 * kKiB;

// One thread's part in marking. What is left undone goes to the shared worklist at destruction, by
// when all marks are set.
class MarkingVisitor {
 public:
  // For the coordinator, while no other marker runs. It covers the heap as it is now, so it is
  // created after write-protecting.
  explicit MarkingVisitor(Marker& marker);
  ~MarkingVisitor();
  MarkingVisitor(const MarkingVisitor&) = delete;
  MarkingVisitor& operator=(const MarkingVisitor&) = delete;

  // Marks the block that `word` points into, if any.
  void mark(std::uint64_t word);
  // Marks the blocks of `span` that `bits` select in one word of its bitmap.
  void mark_blocks(PageEntry span, std::size_t word, std::uint64_t bits);
  // Scans a copy of the root memory at `origin`. os::kScanOverrun more bytes must be readable.
  void scan_root(Range copy, Address origin, bool is_stale = false);
  // Queues the marked blocks on these heap pages to be scanned again.
  void rescan(Range pages);
  void defer(Ambiguity ambiguity, Address target);

  // Scans all that is queued, and queues what it marks: one level of a breadth-first search.
  // Returns whether anything was queued. With `discards`, it is dropped instead.
  bool scan_level(bool discards);

 private:
  friend class Marker;

  MarkingVisitor(Marker& marker, MarkingWorklist::Local* local);

  void run(Instant deadline, FunctionRef<void()> after_stride);
  template <typename Body>
  void with_scanner(const Body& body);
  void process_stride(const auto& scanner);
  void process_slice(WorkItem item);
  void rescan_marked(Range range);
  void scan_in_heap(const auto& scanner, Range range);
  void scan_typed(Range range);
  bool scan_if_protected(Range range);
  void scan(const auto& scanner, Range range, Address origin, Address alignment_mask);
  void decode_pairs(Address at, std::uint32_t mask, Range range);
  void mark_decoded(const DecodedPointer& pointer, Range range);
  void flush();
  void mark_pointers();
  void defer_offset_targets();
  void mark_slow_path(Address address, bool anchors);
  void defer_block_after(Address address);
  void push(WorkItem item);
  void publish(std::size_t count);

  Marker& marker_;
  const PageMap& page_map_;
  MarkBitmap& marks_;
  const Range heap_;
  const bool has_protected_ranges_;
  const Instant began_ = os::now();
  MarkingWorklist::Local* const local_;
  WorkItem* top_;
  Address* next_pointer_;
  Address* next_offset_target_;
  bool is_scanning_stale_words_ = false;
  Address last_structured_window_ = 0;
  std::size_t marked_bytes_ = 0;
  AmbiguousTargets ambiguous_;
};

}  // namespace gcm

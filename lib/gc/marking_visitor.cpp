// The marker's inner loops. They work in batches, a step at a time: fetch blocks, collect the words
// that are pointers, look those up, set the marks. Each loop is short and free of dependencies, so
// its cache misses overlap; an atomic operation in the middle would serialise them.

#include "gc/marking_visitor.hpp"

#include <algorithm>

#include "gc/block_geometry.hpp"
#include "platform/x86_64/vector_scanner.hpp"
#include "references/layout_table.hpp"
#include "roots/mapping_roots.hpp"

namespace gcm {
namespace {

using Local = MarkingWorklist::Local;

// From this size, asking the kernel which pages were touched beats reading them all.
constexpr std::size_t kMinSparseSize = 16 * kMiB;

// Blocks that are prefetched together.
constexpr std::size_t kBatchSize = 32;

// Bytes scanned between checks of the clock and of other markers' requests.
constexpr std::ptrdiff_t kStride = 64 * kKiB;
constexpr std::ptrdiff_t kCostOfBlock = 64;

constexpr std::size_t kOverlap = PointerDecoder::kMaxEncodedSize;

// A pointer may reach into a neighbouring page.
Range widen(Range pages, Range within) {
  return Range{pages.begin - kOverlap, pages.end + kOverlap}.clipped_to(within);
}

}  // namespace

MarkingVisitor::MarkingVisitor(Marker& marker)
    : MarkingVisitor((marker.update_decoder(), marker), marker.worklist_.join(true)) {}

MarkingVisitor::MarkingVisitor(Marker& marker, Local* local)
    : marker_(marker),
      page_map_(marker.heap_.page_map()),
      marks_(marker.heap_.marks()),
      heap_(marker.decoder_.target()),
      has_protected_ranges_(!marker.protected_ranges_.all().empty()),
      local_(local),
      top_(local->items.data()),
      next_pointer_(local->pointers.data()),
      next_offset_target_(local->offset_targets.data()) {}

MarkingVisitor::~MarkingVisitor() {
  flush();
  publish(top_ - local_->items.data());
  marker_.add_ambiguous(ambiguous_);
  marker_.marked_bytes_ += marked_bytes_;
  marker_.nanoseconds_spent_ += (os::now() - began_).count();
  marker_.worklist_.leave(local_);
}

template <typename Body>
void MarkingVisitor::with_scanner(const Body& body) {
  const os::BytePairTable& pairs = marker_.decoder_.pairs();
  if (marker_.settings_.uses_avx2) {
    [&] [[gnu::target("avx2,bmi,bmi2"), gnu::flatten]] () {
      body(os::Avx2Scanner(heap_, pairs));
    }();
  } else {
    body(os::ScalarScanner(heap_, pairs));
  }
}

// Leaves space for the marks of a whole flush.
void MarkingVisitor::push(WorkItem item) {
  *top_++ = item;
  if (top_ > &local_->items[Local::kMaxQueuedItems]) [[unlikely]] {
    publish((top_ - local_->items.data()) - (Local::kMaxQueuedItems / 2));
  }
}

// The oldest items stand for the most work.
[[gnu::noinline]] void MarkingVisitor::publish(std::size_t count) {
  WorkItem* bottom = local_->items.data();
  marker_.worklist_.publish({bottom, count});
  top_ = std::copy(bottom + count, top_, bottom);
}

inline void MarkingVisitor::flush() {
  if (next_offset_target_ != local_->offset_targets.data()) defer_offset_targets();
  mark_pointers();
}

inline void MarkingVisitor::mark_pointers() {
  const std::span pointers(local_->pointers.data(), next_pointer_);
  next_pointer_ = pointers.data();
  const Address base = heap_.begin;
  const std::atomic<PageEntry>* const entries = page_map_.bounds().entries;
  const std::uint64_t tail_mask = marker_.settings_.follows_biased_pointers ? 0 : ~std::uint64_t{0};
  MarkBitmap::SpanMarks* const span_marks = marks_.data();

  Local::UnmarkedBlock* unmarked_end = local_->unmarked.data();
  Address* unusual_end = pointers.data();
  for (const Address pointer : pointers) {
    const std::size_t offset = pointer - base;
    const PageEntry entry = entries[offset >> kPageShift].load(std::memory_order_acquire);
    const BlockGeometry& geometry = kBlockGeometries[entry.size_class];
    const std::size_t offset_in_span = offset - (entry.span * kPageSize);
    const auto product = static_cast<__uint128_t>(offset_in_span) * geometry.reciprocal;
    if (offset_in_span >= geometry.span_bytes || entry.kind >= BlockKind::kTyped ||
        static_cast<std::uint64_t>(product) > (geometry.tail_fraction | tail_mask)) [[unlikely]] {
      *unusual_end++ = pointer;
      continue;
    }
    const auto index = static_cast<std::size_t>(product >> 64);
    auto& word = span_marks[entry.span].words[index / 64];
    *unmarked_end = {.marks = &word,
                     .begin = pointer - offset_in_span + (index * geometry.size),
                     .size = geometry.size,
                     .index = static_cast<std::uint16_t>(index),
                     .kind = entry.kind};
    unmarked_end += ~word.get() >> (index % 64) & 1;
  }

  WorkItem* top = top_;
  std::size_t marked_bytes = 0;
  for (const Local::UnmarkedBlock& block : std::span(local_->unmarked.data(), unmarked_end)) {
    __builtin_prefetch(pointer_to(block.begin));
    const std::uint64_t bit = bit_of(block.index);
    if ((block.marks->set_bits(bit) & bit) != 0) continue;
    marked_bytes += block.size;
    *top = {block.begin, block.size};
    top += block.kind != BlockKind::kPointerFree ? 1 : 0;
  }
  marked_bytes_ += marked_bytes;
  if (top != top_) {
    top_ = top - 1;
    push(*top_);
  }
  for (const Address pointer : std::span(pointers.data(), unusual_end)) {
    mark_slow_path(pointer, true);
  }
}

// `anchors` is false for the word in a handle.
[[gnu::noinline]] void MarkingVisitor::mark_slow_path(Address address, bool anchors) {
  if (anchors && marker_.settings_.follows_biased_pointers) defer_block_after(address);
  const auto block = page_map_.block_at(address);
  if (!block) {
    if (heap_.contains(address)) marker_.record_miss(address);
    return;
  }
  const BlockKind kind = block->entry.kind;
  if (anchors && is_movable(kind)) marks_.anchor(*block);
  if (!marks_.mark(*block)) return;
  const std::size_t size = block->range.size();
  marked_bytes_ += size;
  if (kind == BlockKind::kHandle || kind == BlockKind::kTyped) {
    push({block->range.begin, size | WorkItem::kMarkedBlocks});
  } else if (holds_pointers(kind)) {
    push({block->range.begin, size >= kMinSparseSize ? size | WorkItem::kSparse : size});
  }
}

void MarkingVisitor::defer_block_after(Address address) {
  const auto next = find_block_just_after(page_map_, address);
  if (next && !marks_.is_marked(*next) && !page_map_.is_free(*next)) {
    defer(Ambiguity::kBiased, next->range.begin);
  }
}

[[gnu::noinline]] void MarkingVisitor::defer_offset_targets() {
  const std::span targets(local_->offset_targets.data(), next_offset_target_);
  next_offset_target_ = targets.data();
  Address* starts_end = targets.data();
  for (const Address target : targets) {
    const PageEntry entry = page_map_.entry(page_map_.page_at(target));
    const std::size_t offset = target - page_map_.address_of(entry.span);
    const std::uint64_t reciprocal = kBlockGeometries[entry.size_class].reciprocal;
    *starts_end = target;
    starts_end += (offset == 0) | (offset * reciprocal < reciprocal);
  }
  for (const Address start : std::span(targets.data(), starts_end)) {
    const auto block = page_map_.block_at(start);
    if (!block || marks_.is_marked(*block) || page_map_.is_free(*block)) continue;
    marker_.marks_offset_targets_ ? mark_slow_path(start, true) : defer(Ambiguity::kOffset, start);
  }
}

void MarkingVisitor::defer(Ambiguity ambiguity, Address target) {
  ambiguous_[std::to_underlying(ambiguity)].push_back(target);
}

void MarkingVisitor::mark(std::uint64_t word) {
  if (heap_.contains(word & os::kAddressBits)) *next_pointer_++ = word & os::kAddressBits;
  if (next_pointer_ >= &local_->pointers[Local::kFlushThreshold]) flush();
}

void MarkingVisitor::mark_blocks(PageEntry span, std::size_t word, std::uint64_t bits) {
  auto& marks = marks_.get_bitmap(span.span)[word];
  if ((bits &= ~marks.get()) == 0) return;
  if (span.is_large()) {
    mark_slow_path(page_map_.address_of(span.span), true);
    return;
  }
  for_each_bit_run(bits & ~marks.set_bits(bits), [&](unsigned first, std::size_t count) {
    const Range block = page_map_.get_block(span, (word * 64) + first).range;
    const std::size_t size = count * block.size();
    marked_bytes_ += size;
    if (!holds_pointers(span.kind)) return;
    push({block.begin, span.kind >= BlockKind::kTyped ? size | WorkItem::kMarkedBlocks : size});
  });
}

[[gnu::noinline]] void MarkingVisitor::decode_pairs(Address at, std::uint32_t mask, Range range) {
  for_each_set_bit(mask, [&](unsigned byte) {
    marker_.decoder_.decode_at(at + byte, range.begin, [&](const DecodedPointer& pointer) {
      mark_decoded(pointer, range);
    });
  });
}

void MarkingVisitor::mark_decoded(const DecodedPointer& pointer, Range range) {
  const auto block = page_map_.block_at(pointer.address);
  const bool is_new = block && !marks_.is_marked(*block);
  const Range readable = heap_.contains(pointer.slot) && !has_protected_ranges_ ? heap_ : range;
  if (pointer.is_tagged && is_new && pointer.slot / kKiB != last_structured_window_) {
    if (marker_.decoder_.is_in_random_data(pointer.slot, readable)) {
      const bool counts = pointer.encoding == PointerEncoding::kPlain &&
                          (!block->entry.is_large() ||
                           pointer.address - block->range.begin < kMaxRandomPointerDepth);
      counts ? defer(Ambiguity::kStaleWord, pointer.address) : marker_.record_miss(pointer.address);
      return;
    }
    last_structured_window_ = pointer.slot / kKiB;
  }
  is_scanning_stale_words_ ? defer(Ambiguity::kStaleWord, pointer.address)
                           : mark_slow_path(pointer.address, true);
}

// `range` is at most a slice, so the buffers have space for all its words.
inline void MarkingVisitor::scan(const auto& scanner, Range range, Address origin,
                                 Address alignment_mask) {
  os::ScanOutput output{next_pointer_, next_offset_target_};
  const auto on_pairs = [&](Address at, std::uint32_t mask) { decode_pairs(at, mask, range); };
  if (marker_.settings_.follows_offsets) {
    scanner.template scan<true>({range, origin, alignment_mask}, output, on_pairs);
  } else {
    scanner.template scan<false>({range, origin, alignment_mask}, output, on_pairs);
  }
  next_pointer_ = output.pointers;
  next_offset_target_ = output.offset_targets;
}

// An offset from outside the heap is no accident, so it is a pointer like any other.
void MarkingVisitor::scan_root(Range copy, Address origin, bool is_stale) {
  flush();
  is_scanning_stale_words_ = is_stale;
  last_structured_window_ = 0;
  const bool is_in_heap = heap_.contains(origin);
  for (Address at = copy.begin; at < copy.end; at += Local::kSliceSize - kOverlap) {
    const Range slice = Range::sized(at, Local::kSliceSize).clipped_to(copy);
    with_scanner([&](const auto& scanner) {
      scan(scanner, slice, origin + (at - copy.begin), is_in_heap ? kGranule - 1 : 0);
    });
    if (!is_in_heap) {
      Address* targets = local_->offset_targets.data();
      next_pointer_ =
          std::copy(targets, std::exchange(next_offset_target_, targets), next_pointer_);
    }
    for (; is_stale && next_pointer_ != local_->pointers.data(); --next_pointer_) {
      defer(Ambiguity::kStaleWord, next_pointer_[-1]);
    }
    flush();
  }
  is_scanning_stale_words_ = false;
}

void MarkingVisitor::rescan(Range pages) {
  const Range range = widen(pages, heap_);
  push({range.begin, range.size() | WorkItem::kMarkedBlocks});
}

// False if no protected page is near, so that the range can be read directly.
[[gnu::noinline]] bool MarkingVisitor::scan_if_protected(Range range) {
  if (!marker_.protected_ranges_.overlaps({range.begin, range.end + os::kScanOverrun}))
    return false;
  alignas(Address) std::array<std::byte, kKiB> buffer{};
  const auto scan_copy = [this](Range copy, Address origin) { scan_root(copy, origin); };
  if (!read_in_pieces(marker_.memory_, range, buffer, scan_copy)) {
    marker_.unreadable_block_ = range.begin;
  }
  return true;
}

inline void MarkingVisitor::scan_in_heap(const auto& scanner, Range range) {
  if (has_protected_ranges_ && scan_if_protected(range)) [[unlikely]] {
    return;
  }
  scan(scanner, range, range.begin, kGranule - 1);
  if (next_pointer_ >= &local_->pointers[Local::kFlushThreshold] ||
      next_offset_target_ >= &local_->offset_targets[Local::kFlushThreshold]) {
    flush();
  }
}

void MarkingVisitor::scan_typed(Range range) {
  while (const auto block = range.empty() ? std::nullopt : page_map_.block_at(range.begin)) {
    if (block->entry.kind == BlockKind::kTyped) {
      LayoutTable::for_each_pointer_word(block->range, range,
                                         [this](std::uint64_t word) { mark(word); });
    } else if (block->entry.kind == BlockKind::kHandle) {
      mark_slow_path(os::racy_word_at(block->range.begin), false);
    }
    range.begin = block->range.end;
  }
}

void MarkingVisitor::rescan_marked(Range range) {
  with_scanner([&](const auto& scanner) {
    for_each_marked_run(page_map_, marks_, range, kOverlap, [&](Range blocks, BlockKind kind) {
      if (kind == BlockKind::kHandle || kind == BlockKind::kTyped) [[unlikely]] {
        scan_typed(blocks);
      } else {
        scan_in_heap(scanner, blocks);
      }
    });
  });
}

// Takes a slice of a big block or of dirty pages, and puts the rest back.
[[gnu::noinline]] void MarkingVisitor::process_slice(WorkItem item) {
  const std::size_t kind = item.size & WorkItem::kKindBits;
  Range range = Range::sized(item.begin, item.size - kind);
  const bool is_sparse = kind == WorkItem::kSparse;
  while (range.size() > (is_sparse ? kMinSparseSize : Local::kSliceSize)) {
    // The kernel is asked about whole pages.
    const Address middle =
        align_down(range.begin + (range.size() / 2), is_sparse ? kSystemPageSize : kGranule);
    push({middle, (range.end - middle) | kind});
    range.end = middle + (is_sparse ? kSystemPageSize : kOverlap);
  }
  if (is_sparse) {
    const auto queue = [&](Range pages) {
      const Range part = widen(pages, range);
      push({part.begin, part.size()});
    };
    if (!marker_.memory_.for_each_touched(range, os::Backing::kAnonymous, queue)) {
      queue(range);
    }
  } else if (kind == WorkItem::kMarkedBlocks) {
    rescan_marked(range);
  } else {
    with_scanner([&](const auto& scanner) { scan_in_heap(scanner, range); });
  }
}

inline void MarkingVisitor::process_stride(const auto& scanner) {
  const WorkItem* const bottom = local_->items.data();
  std::array<WorkItem, kBatchSize> batch;
  for (std::ptrdiff_t budget = kStride; budget > 0 && top_ != bottom;) {
    std::size_t count = 0;
    WorkItem* top = top_;
    for (; count < kBatchSize && top != bottom && top[-1].size <= Local::kSliceSize && budget > 0;
         ++count) {
      --top;
      batch[count] = {top->begin, top->size};
      prefetch(Range::sized(top->begin, top->size));
      budget -= static_cast<std::ptrdiff_t>(top->size) + kCostOfBlock;
    }
    top_ = top;
    if (count == 0) {
      process_slice(*--top_);
      budget -= Local::kSliceSize / 2;
    }
    // In the order in which they were found, which tends to be that of their addresses.
    while (count-- > 0) scan_in_heap(scanner, Range::sized(batch[count].begin, batch[count].size));
    flush();
  }
}

void MarkingVisitor::run(Instant deadline, FunctionRef<void()> after_stride) {
  MarkingWorklist& worklist = marker_.worklist_;
  WorkItem* const bottom = local_->items.data();
  while (top_ != bottom || (top_ += worklist.take(bottom)) != bottom) {
    with_scanner([this](const auto& scanner) { process_stride(scanner); });
    marker_.marked_bytes_.fetch_add(std::exchange(marked_bytes_, 0), std::memory_order_relaxed);
    if (!worklist.is_open() || (deadline != kNever && os::now() >= deadline)) return;
    after_stride();
    if (worklist.is_work_requested() && top_ - bottom >= 2) publish((top_ - bottom) / 2);
  }
}

bool MarkingVisitor::scan_level(bool discards) {
  flush();
  WorkItem* const bottom = local_->items.data();
  Vector<WorkItem> level;
  do {
    level.insert(level.end(), bottom, top_);
  } while ((top_ = bottom + marker_.worklist_.take(bottom)) != bottom);
  for (const WorkItem item : discards ? std::span<WorkItem>() : level) process_slice(item);
  flush();
  marker_.marked_bytes_ += std::exchange(marked_bytes_, 0);
  return !level.empty();
}

}  // namespace gcm

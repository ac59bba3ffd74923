#pragma once

#include "heap/page_map.hpp"
#include "heap/page_set.hpp"

namespace gcm {

// One mark bit for each block, in a mapping of its own, so that marking dirties no heap page. Any
// marker sets bits. They are cleared only when a full cycle starts or a span is created: `free`
// never changes one, and between full cycles "marked" means "old" (sticky mark bits).
//
// Movable blocks leave the upper half of their span's bitmap unused. An anchor bit there says that
// a marker has seen a pointer to the block outside any handle.
class MarkBitmap {
 public:
  // An odd number of cache lines spreads the bitmaps over all cache sets.
  struct alignas(64) SpanMarks {
    BlockBitmap words;
    std::array<std::byte, 64> padding;
  };
  static constexpr std::size_t kFirstAnchorWord = kMaxBlocksPerSpan / 64 / 2;

  explicit MarkBitmap(PageMap& page_map)
      : spans_(pointer_to<SpanMarks>(page_map.add_side_table(64 * sizeof(SpanMarks)))),
        missed_pages_(page_map) {}

  [[nodiscard]] const BlockBitmap& get_bitmap(PageIndex span) const { return spans_[span].words; }
  BlockBitmap& get_bitmap(PageIndex span) { return spans_[span].words; }
  // Indexed by span, for the marker's inner loop.
  SpanMarks* data() { return spans_; }

  [[nodiscard]] bool is_marked(const Block& block) const {
    return has_bit(get_bitmap(block.entry.span), block.index);
  }
  // True if this call set the bit.
  bool mark(const Block& block) { return set_bit(block, 0); }
  void unmark(const Block& block) {
    get_bitmap(block.entry.span)[block.index / 64].clear_bits(bit_of(block.index));
  }

  void anchor(const Block& block) { set_bit(block, kFirstAnchorWord); }
  [[nodiscard]] std::uint64_t get_anchors(PageIndex span, std::size_t word) const {
    return get_bitmap(span)[kFirstAnchorWord + word].get();
  }

  static std::size_t get_word_count(PageEntry span) {
    return span.is_large() ? 1 : kSizeClasses[span.size_class].bitmap_words();
  }

  [[nodiscard]] std::size_t count_marked(PageEntry span) const {
    std::size_t count = 0;
    for (std::size_t word = 0; word < get_word_count(span); ++word) {
      count += std::popcount(get_bitmap(span.span)[word].get());
    }
    return count;
  }

  void clear_span(PageEntry span) {
    BlockBitmap& bitmap = get_bitmap(span.span);
    for (std::size_t word = 0; word < get_word_count(span); ++word) {
      bitmap[word].set(0);
      if (is_movable(span.kind)) bitmap[kFirstAnchorWord + word].set(0);
    }
  }

  // Pages where, since the last full cycle began, a scanned word may have pointed without marking
  // the block that is there now. The verifier excuses unmarked blocks on them.
  [[nodiscard]] const PageSet& missed_pages() const { return missed_pages_; }
  PageSet& missed_pages() { return missed_pages_; }

 private:
  bool set_bit(const Block& block, std::size_t first_word) {
    auto& word = get_bitmap(block.entry.span)[first_word + (block.index / 64)];
    const std::uint64_t bit = bit_of(block.index);
    return (word.get() & bit) == 0 && (word.set_bits(bit) & bit) == 0;
  }

  SpanMarks* const spans_;
  PageSet missed_pages_;
};

}  // namespace gcm

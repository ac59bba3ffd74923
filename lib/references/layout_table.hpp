#pragma once

#include <array>
#include <atomic>
#include <cstdint>

#include "base/range.hpp"
#include "platform/x86_64/word.hpp"

namespace gcm {

// The last word of a block of kind kTyped is a layout, which says which words are pointers:
//
//   bits 24-63  kInline: a bitmap with word 0 in the highest bit; kIndexed: an index into the table
//   bits  8-23  the size in words of an array element, to which the bitmap applies; 0 for no array
//   bits  0-7   kInline or kIndexed; with any other value, every word is a pointer
//
// Without an element size, both forms are also valid descriptors of libgc's. A free block has an
// arbitrary layout, so every value is safe to interpret. All functions are lock-free.
class LayoutTable {
 public:
  using Layout = std::uint64_t;

  static constexpr Layout kAllPointers = 0;

  // Bit `i % 64` of `bitmap[i / 64]` stands for word `i`. Words from `word_count` up are no
  // pointers.
  static Layout create_layout(const std::uint64_t* bitmap, std::size_t word_count);

  static constexpr Layout create_array_layout(Layout element, std::size_t element_size) {
    const std::size_t word_count = element_size / sizeof(Address);
    const bool is_representable = element_size % sizeof(Address) == 0 && word_count <= kMaxPeriod;
    return is_representable ? element | (word_count << kPeriodShift) : kAllPointers;
  }

  static Address get_layout_address(Range block) { return block.end - sizeof(Layout); }

  // Calls `visit(word)` for the pointers of `block` that lie within `part`.
  static void for_each_pointer_word(Range block, Range part, const auto& visit) {
    const Layout layout = os::racy_word_at(get_layout_address(block));
    part = part.clipped_to({block.begin, get_layout_address(block)});
    if (part.empty()) return;
    const std::size_t end = (part.end - block.begin + sizeof(Address) - 1) / sizeof(Address);
    const std::size_t period = (layout >> kPeriodShift) & kMaxPeriod;
    const Bitmap* bitmap = find_bitmap(layout);
    for (std::size_t index = (part.begin - block.begin) / sizeof(Address); index < end; ++index) {
      if (is_pointer(layout, bitmap, period != 0 ? index % period : index))
        visit(os::racy_word_at(block.begin + (index * sizeof(Address))));
    }
  }

 private:
  static constexpr std::uint8_t kInline = 1;
  static constexpr std::uint8_t kIndexed = 2;
  static constexpr unsigned kPeriodShift = 8;
  static constexpr std::size_t kMaxPeriod = 0xffff;
  static constexpr unsigned kPayloadShift = 24;
  static constexpr std::size_t kMaxInlineWordCount = 64 - kPayloadShift;
  static constexpr std::size_t kCapacity = 16384;

  struct Bitmap {
    std::size_t word_count;
    const std::uint64_t* bits;
  };

  static const Bitmap* find_bitmap(Layout layout) {
    const std::size_t index = layout >> kPayloadShift;
    return static_cast<std::uint8_t>(layout) == kIndexed && index < kCapacity
               ? bitmaps[index].load()
               : nullptr;
  }

  static bool is_pointer(Layout layout, const Bitmap* bitmap, std::size_t index) {
    if (static_cast<std::uint8_t>(layout) == kInline)
      return index < kMaxInlineWordCount && ((layout << index) >> 63) != 0;
    return bitmap == nullptr ||
           (index < bitmap->word_count && ((bitmap->bits[index / 64] >> (index % 64)) & 1) != 0);
  }

  // Append-only.
  static inline constinit std::array<std::atomic<const Bitmap*>, kCapacity> bitmaps{};
  static inline constinit std::atomic<std::size_t> bitmap_count = 0;
};

}  // namespace gcm

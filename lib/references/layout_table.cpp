#include "references/layout_table.hpp"

#include <algorithm>
#include <new>

#include "heap/metadata_allocator.hpp"

namespace gcm {

LayoutTable::Layout LayoutTable::create_layout(const std::uint64_t* bitmap,
                                               std::size_t word_count) {
  const auto is_set = [&](std::size_t index) { return (bitmap[index / 64] >> (index % 64)) & 1; };
  while (word_count != 0 && is_set(word_count - 1) == 0) --word_count;
  if (word_count <= kMaxInlineWordCount) {
    Layout layout = kInline;
    for (std::size_t index = 0; index < word_count; ++index)
      layout |= is_set(index) << (63 - index);
    return layout;
  }
  const std::size_t index = bitmap_count++;
  // An index without an entry means that every word is a pointer.
  if (index < kCapacity) {
    const std::size_t size = (word_count + 63) / 64;
    std::uint64_t* bits = metadata::Allocator<std::uint64_t>().allocate(size);
    std::copy_n(bitmap, size, bits);
    bitmaps[index] = new (metadata::allocate(sizeof(Bitmap))) Bitmap{word_count, bits};
  }
  return (std::min(index, kCapacity) << kPayloadShift) | kIndexed;
}

}  // namespace gcm

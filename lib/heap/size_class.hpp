// Block sizes. Every block has kSiteTagSize bytes more than were requested, so that a pointer one
// past the end keeps its own block alive and not the next.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>

#include "base/range.hpp"
#include "heap/site_tag.hpp"

namespace gcm {

inline constexpr std::size_t kGranule = 16;
inline constexpr unsigned kPageShift = 16;
inline constexpr std::size_t kPageSize = std::size_t{1} << kPageShift;
inline constexpr std::size_t kMaxBlocksPerSpan = kPageSize / kGranule;

// Classes step by 16 bytes up to 256, then by an eighth of each doubling up to this size.
inline constexpr std::size_t kLargestSmallBlock = 256 * kKiB;

using SizeClass = std::uint8_t;
inline constexpr SizeClass kNoClass = 0;
inline constexpr SizeClass kClassCount = 97;  // With kNoClass.
inline constexpr SizeClass kLargeClass = 255;

// The smallest class whose blocks are bigger than `request`, which is below kLargestSmallBlock.
constexpr SizeClass class_above(std::size_t request) {
  if (request < 256) return static_cast<SizeClass>((request / kGranule) + 1);
  const unsigned doubling = std::bit_width(request) - 1;
  return static_cast<SizeClass>(9 + (8 * (doubling - 8)) + (request >> (doubling - 3)));
}

// `alignment` is a power of two. Spans start on a page, so blocks are aligned as far as their size
// is.
constexpr SizeClass class_for(std::size_t size, std::size_t alignment = 1) {
  if (size > kLargestSmallBlock - kSiteTagSize || alignment > kPageSize) return kLargeClass;
  return class_above((size + kSiteTagSize - 1) | (alignment - 1));
}

// The pages of a large block.
constexpr std::size_t get_page_count(std::size_t size) {
  return align_up(size + kSiteTagSize, kPageSize) / kPageSize;
}

struct SizeClassInfo {
  // 2^64 / size, rounded up: divides an offset by one multiplication.
  std::uint64_t reciprocal = 0;
  std::uint32_t size = 0;
  std::uint16_t blocks = 0;  // In one span.
  std::uint16_t pages = 0;   // Of one span.

  [[nodiscard]] constexpr std::size_t index_at(std::size_t offset) const {
    return static_cast<std::size_t>(static_cast<__uint128_t>(offset) * reciprocal >> 64);
  }
  [[nodiscard]] constexpr bool starts_block(std::size_t offset) const {
    return offset * reciprocal < reciprocal;
  }
  [[nodiscard]] constexpr std::size_t bitmap_words() const { return (blocks + 63U) / 64; }

  // The bits of a bitmap word that stand for blocks.
  [[nodiscard]] constexpr std::uint64_t valid_bits(std::size_t word) const {
    const std::size_t left = blocks - (word * 64);
    return left >= 64 ? ~std::uint64_t{0} : (std::uint64_t{1} << left) - 1;
  }
};

inline constexpr auto kSizeClasses = [] {
  std::array<SizeClassInfo, kClassCount> classes{};
  for (std::size_t index = 1, size = 0; index < kClassCount; ++index) {
    size += size < 256 ? kGranule : std::bit_floor(size) / 8;
    std::size_t pages = 1;
    while (pages * kPageSize % size > pages * kPageSize / 12) ++pages;
    classes[index] = {.reciprocal = (~std::uint64_t{0} / size) + 1,
                      .size = static_cast<std::uint32_t>(size),
                      .blocks = static_cast<std::uint16_t>(pages * kPageSize / size),
                      .pages = static_cast<std::uint16_t>(pages)};
  }
  return classes;
}();

static_assert(kSizeClasses.back().size == kLargestSmallBlock);
static_assert([] {
  for (SizeClass index = 1; index < kClassCount; ++index) {
    if (class_above(kSizeClasses[index].size - 1) != index) return false;
    if (class_above(kSizeClasses[index - 1].size) != index) return false;
    for (std::size_t alignment = kGranule; alignment <= kPageSize; alignment *= 2) {
      const SizeClass aligned = class_for(kSizeClasses[index - 1].size, alignment);
      if (kSizeClasses[aligned].size % alignment != 0) return false;
    }
  }
  return true;
}());

// What the collector does with a block.
enum class BlockKind : std::uint8_t {
  kScanned,
  kPointerFree,    // Never scanned.
  kUncollectable,  // Never reclaimed, and a root until it is freed.
  kManaged,        // Scanned, and collectable even where blocks from malloc are not.
  kTyped,          // Likewise, but scanned as references/layout_table.hpp says.
  // See movable.hpp. Such blocks are always small.
  kHandle,
  kMovable,
  kMovablePointerFree,
};
inline constexpr unsigned kKindCount = 8;

constexpr bool holds_pointers(BlockKind kind) {
  return kind != BlockKind::kPointerFree && kind != BlockKind::kMovablePointerFree;
}
constexpr bool is_movable(BlockKind kind) { return kind >= BlockKind::kMovable; }
constexpr bool is_handle_or_movable(BlockKind kind) { return kind >= BlockKind::kHandle; }

// A size class of one kind. Blocks of different bins never share a span.
using BinIndex = std::uint16_t;
inline constexpr BinIndex kNoBin = 0;
inline constexpr BinIndex kBinCount = kClassCount * kKindCount;

constexpr BinIndex bin_of(SizeClass size_class, BlockKind kind) {
  return static_cast<BinIndex>(size_class + (kClassCount * static_cast<unsigned>(kind)));
}
constexpr SizeClass class_of(BinIndex bin) { return static_cast<SizeClass>(bin % kClassCount); }
constexpr BlockKind kind_of(BinIndex bin) { return static_cast<BlockKind>(bin / kClassCount); }

}  // namespace gcm

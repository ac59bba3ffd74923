// Address arithmetic on blocks, for the marker.
#pragma once

#include <algorithm>
#include <array>
#include <optional>

#include "heap/mark_bitmap.hpp"

namespace gcm {

// How far before a block of `size` bytes a pointer may lie, as that of a 1-based array does: one
// element, if there are at least four.
constexpr std::size_t get_max_bias(std::size_t size) {
  return std::clamp(size / 4, kGranule, 4 * kKiB);
}

// All zero for free pages and large blocks, which sends them down the marker's slow path.
struct alignas(32) BlockGeometry {
  std::uint64_t reciprocal = 0;
  // Beyond this fraction of a block, in units of 2^-64, a pointer may be meant for the next block.
  std::uint64_t tail_fraction = 0;
  std::uint32_t size = 0;
  std::uint32_t span_bytes = 0;  // Without the remainder after the last block.
};

inline constexpr auto kBlockGeometries = [] {
  std::array<BlockGeometry, kLargeClass + 1> geometries{};
  for (SizeClass index = 1; index < kClassCount; ++index) {
    const SizeClassInfo& info = kSizeClasses[index];
    const std::size_t tail_offset = std::max<std::size_t>(info.size - get_max_bias(info.size), 1);
    geometries[index] = {.reciprocal = info.reciprocal,
                         .tail_fraction = (tail_offset * info.reciprocal) - 1,
                         .size = info.size,
                         .span_bytes = info.size * info.blocks};
  }
  return geometries;
}();

// The block that starts shortly after `address`, unless a block starts at `address` itself.
inline std::optional<Block> find_block_just_after(const PageMap& page_map, Address address) {
  const auto around = page_map.block_at(address);
  if (around && around->range.begin == address) return std::nullopt;
  auto next = around ? page_map.block_at(around->range.end) : std::nullopt;
  if (!next) next = page_map.block_at(align_up(address + 1, kPageSize));
  const bool is_near = next && next->range.begin - address <= get_max_bias(next->range.size());
  return is_near ? next : std::nullopt;
}

// Calls `visit(blocks, kind)` for the runs of marked blocks within `range` that may hold pointers.
// A run that crosses a page is split there, with `overlap` bytes in both parts.
void for_each_marked_run(const PageMap& page_map, const MarkBitmap& marks, Range range,
                         std::size_t overlap, const auto& visit) {
  for (Address at = range.begin; at < range.end;) {
    const Range part{at, std::min(range.end, align_down(at, kPageSize) + kPageSize)};
    at = part.end;
    const PageEntry entry = page_map.entry(page_map.page_at(part.begin));
    if (!entry.in_use() || !holds_pointers(entry.kind)) continue;
    const BlockBitmap& bitmap = marks.get_bitmap(entry.span);
    const Range reach{part.begin, std::min(part.end + overlap, range.end)};
    if (entry.is_large()) {
      if (has_bit(bitmap, 0))
        visit(reach.clipped_to(page_map.get_block(entry, 0).range), entry.kind);
      continue;
    }
    const SizeClassInfo& info = kSizeClasses[entry.size_class];
    const Address start = page_map.address_of(entry.span);
    const std::size_t last =
        std::min<std::size_t>(info.index_at(part.end - 1 - start), info.blocks - 1);
    for (std::size_t word = info.index_at(part.begin - start) / 64; word <= last / 64; ++word) {
      for_each_bit_run(bitmap[word].get(), [&](unsigned first, std::size_t count) {
        const Address begin = start + (((word * 64) + first) * info.size);
        const Range blocks = Range::sized(begin, count * info.size).clipped_to(reach);
        if (!blocks.empty()) visit(blocks, entry.kind);
      });
    }
  }
}

// The first line was fetched when the block was marked, and the hardware follows long blocks.
[[gnu::always_inline]] inline void prefetch(Range block) {
  const Address last = std::min(block.end, block.begin + kKiB);
  for (Address line = block.begin + 64; line < last; line += 64)
    __builtin_prefetch(pointer_to(line));
  __builtin_prefetch(pointer_to(block.begin));
  __builtin_prefetch(pointer_to(last));
}

}  // namespace gcm

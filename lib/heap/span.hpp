// The descriptors of pages and spans. They lie outside the heap, so that updating them dirties none
// of its pages.
#pragma once

#include <array>
#include <cstdint>

#include "base/bits.hpp"
#include "base/relaxed.hpp"
#include "heap/site_tag.hpp"
#include "heap/size_class.hpp"

namespace gcm {

using PageIndex = std::uint32_t;

// The heap's first page is never allocated, so that the address of the heap keeps no block alive.
inline constexpr PageIndex kNoPage = 0;

struct PageRun {
  PageIndex first = kNoPage;
  std::uint32_t count = 0;

  [[nodiscard]] constexpr PageIndex end() const { return first + count; }
  [[nodiscard]] constexpr std::size_t bytes() const { return count * kPageSize; }
};

// One for each page, read and written whole. All zero for a free page.
struct alignas(8) PageEntry {
  BinIndex cache_bin = kNoBin;  // Where free() puts a block; kNoBin sends it down the slow path.
  SizeClass size_class = kNoClass;
  BlockKind kind = BlockKind::kScanned;
  PageIndex span = kNoPage;  // The first page of the span.

  [[nodiscard]] bool in_use() const { return size_class != kNoClass; }
  [[nodiscard]] bool is_large() const { return size_class == kLargeClass; }
  [[nodiscard]] BinIndex bin() const { return bin_of(size_class, kind); }
};

using BlockBitmap = std::array<Relaxed<std::uint64_t>, kMaxBlocksPerSpan / 64>;

inline bool has_bit(const BlockBitmap& bitmap, std::size_t index) {
  return (bitmap[index / 64].get() & bit_of(index)) != 0;
}

// Which of its shard's lists a span with free blocks is on. Sparse spans are used last, so that
// they can drain.
enum class SpanListKind : std::uint8_t { kNone, kDense, kSparse };

// The value of Span::idle_epochs at which its free blocks are purged.
inline constexpr std::uint8_t kIdleEpochsBeforePurge = 2;

// A run of pages that holds the blocks of one bin, or one large block. It is stored at the index of
// its first page. Unless stated, the lock of its shard guards a field.
struct alignas(64) Span {
  Relaxed<std::uint32_t> page_count;  // Markers read it without a lock.
  Relaxed<std::uint8_t> shard;        // Changes only while the span is free.
  Relaxed<SpanListKind> list_kind;    // realloc reads it without a lock.
  bool needs_zeroing;                 // Free blocks may hold reclaimed data.
  std::uint8_t idle_epochs;           // Decay epochs since a block was allocated.
  std::uint16_t free_count;
  PageIndex previous;
  PageIndex next;
  Relaxed<SiteTag> large_block_tag;

  // Blocks that are in no thread's cache and not in use.
  alignas(64) BlockBitmap free;
};

// An odd number of cache lines spreads the descriptors over all cache sets.
static_assert(sizeof(Span) / 64 % 2 == 1);

}  // namespace gcm

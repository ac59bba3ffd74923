#pragma once

#include <array>
#include <atomic>
#include <optional>

#include "heap/span.hpp"
#include "platform/linux/address_space.hpp"
#include "platform/x86_64/word.hpp"

namespace gcm {

inline constexpr std::size_t kMaxHeapSize = 1024 * kGiB;

inline constexpr std::size_t kPagesPerHugePage = kHugePageSize / kPageSize;

// Below this a process stays small; above it, huge pages save most faults and TLB misses.
inline constexpr std::size_t kHugePagesFrom = 4 * kMiB;

// Where a block lies. For a large block, `index` is zero.
struct Block {
  Range range;
  PageEntry entry;
  std::size_t index = 0;
};

// What the fast paths need to get from an address to its page. Any thread.
struct HeapBounds {
  Address base = 0;
  // `base`, or an address outside the heap while every free has to take the slow path.
  std::atomic<Address> fast_free_base = 0;
  std::atomic<std::size_t> size = 0;  // Stored with release once the tables cover it.
  const std::atomic<PageEntry>* entries = nullptr;
  const Span* spans = nullptr;
};

// The heap's address range and the tables that describe it. grow() is for one thread at a time;
// readers need no lock, but a span may change under them unless they own a block in it.
class PageMap {
 public:
  // The bits of all page sets for 64 consecutive pages. Interleaving them keeps a small heap's
  // sets within one system page.
  static constexpr std::size_t kMaxPageSets = 24;

  // `bounds` is kept up to date, wherever its readers need it to live.
  explicit PageMap(HeapBounds& bounds);

  // Before the first grow(). These reserve zeroed storage that is mapped as the heap grows.
  Address add_side_table(std::size_t bytes_per_group);
  // The word for the first group. That of each further group follows after kMaxPageSets words.
  Relaxed<std::uint64_t>* add_page_set();

  // Adds at least `pages` to the range and the tables, and returns them. PageMapper maps them.
  std::optional<PageRun> grow(std::size_t pages);

  [[nodiscard]] Range zone() const { return zone_; }
  [[nodiscard]] const HeapBounds& bounds() const { return bounds_; }
  [[nodiscard]] Range range() const {
    return Range::sized(zone_.begin, bounds_.size.load(std::memory_order_acquire));
  }
  [[nodiscard]] PageIndex page_count() const { return range().size() >> kPageShift; }
  // A group is 64 consecutive pages.
  [[nodiscard]] std::size_t group_count() const { return (page_count() + 63) / 64; }

  [[nodiscard]] PageIndex page_at(Address address) const {
    return (address - zone_.begin) >> kPageShift;
  }
  [[nodiscard]] Address address_of(PageIndex page) const {
    return zone_.begin + (page * kPageSize);
  }
  [[nodiscard]] Range range_of(PageRun run) const {
    return Range::sized(address_of(run.first), run.bytes());
  }

  // Acquire pairs with set_entries(), which follows the initialisation of the span.
  [[nodiscard]] PageEntry entry(PageIndex page) const {
    return entries_[page].load(std::memory_order_acquire);
  }
  void set_entries(PageRun run, PageEntry entry);

  // Sends each free in the span of `block` down the slow path, until the span is released.
  void disable_fast_free(const Block& block);
  // The same for the whole heap.
  void set_fast_free_enabled(bool is_enabled);

  [[nodiscard]] const Span& span(PageIndex first) const { return spans_[first]; }
  Span& span(PageIndex first) { return spans_[first]; }
  [[nodiscard]] PageRun run_of(PageIndex first) const {
    return {first, std::min(span(first).page_count.get(), page_count() - first)};
  }

  // Purges the side tables of a group of free pages.
  void purge_side_tables(std::size_t group);

  [[nodiscard]] Block get_block(PageEntry span, std::size_t index) const {
    if (span.is_large()) return {range_of(run_of(span.span)), span};
    const std::size_t size = kSizeClasses[span.size_class].size;
    return {Range::sized(address_of(span.span) + (index * size), size), span, index};
  }
  // The block around `address`, in use or not.
  [[nodiscard]] std::optional<Block> block_at(Address address) const;
  [[nodiscard]] bool is_free(const Block& block) const {
    return !block.entry.is_large() && has_bit(span(block.entry.span).free, block.index);
  }

  [[nodiscard]] SiteTag get_site_tag(const Block& block) const {
    return block.entry.is_large() ? span(block.entry.span).large_block_tag.get()
                                  : load_site_tag(block.range.end);
  }
  // Does nothing if the tag is no longer `expected`.
  void replace_site_tag(const Block& block, SiteTag expected, SiteTag tag);

 private:
  struct SideTable {
    SideTable(Address begin, std::size_t bytes) : region(begin), bytes_per_group(bytes) {}

    os::GrowingRegion region;
    const std::size_t bytes_per_group;
  };

  bool grow_side_tables(std::size_t pages);

  const Range zone_;
  HeapBounds& bounds_;
  std::array<std::optional<SideTable>, 4> side_tables_;
  std::size_t side_table_count_ = 0;
  std::size_t page_set_count_ = 0;
  std::atomic<PageEntry>* const entries_;
  Relaxed<std::uint64_t>* const page_sets_;
  Span* const spans_;
};

inline std::optional<Block> PageMap::block_at(Address address) const {
  if (!range().contains(address)) return std::nullopt;
  const PageEntry found = entry(page_at(address));
  if (!found.in_use()) return std::nullopt;
  if (found.is_large()) return get_block(found, 0);
  const SizeClassInfo& info = kSizeClasses[found.size_class];
  const std::size_t index = info.index_at(address - address_of(found.span));
  if (index >= info.blocks) return std::nullopt;
  return get_block(found, index);
}

}  // namespace gcm

#include "heap/page_map.hpp"

#include <algorithm>

#include "base/check.hpp"

namespace gcm {
namespace {

constexpr std::size_t kMaxPages = kMaxHeapSize / kPageSize;

// Growth by this much is first tried elsewhere: the heap's range never shrinks again.
constexpr std::size_t kMinGrowthForProbe = 64 * kMiB;

// The address space of one side table, enough for 1 KiB a page.
constexpr std::size_t kSideTableStride = 16 * kGiB;

}  // namespace

PageMap::PageMap(HeapBounds& bounds)
    : zone_(os::choose_zone()),
      bounds_(bounds),
      entries_(pointer_to<std::atomic<PageEntry>>(add_side_table(64 * sizeof(PageEntry)))),
      page_sets_(
          pointer_to<Relaxed<std::uint64_t>>(add_side_table(kMaxPageSets * sizeof(std::uint64_t)))),
      spans_(pointer_to<Span>(add_side_table(64 * sizeof(Span)))) {
  bounds_.base = zone_.begin;
  bounds_.entries = entries_;
  bounds_.spans = spans_;
  set_fast_free_enabled(true);
}

Address PageMap::add_side_table(std::size_t bytes_per_group) {
  GCM_DCHECK(side_table_count_ < side_tables_.size());
  const Address begin = zone_.begin + kMaxHeapSize + ((side_table_count_ + 1) * kSideTableStride);
  side_tables_[side_table_count_++].emplace(begin, bytes_per_group);
  return begin;
}

Relaxed<std::uint64_t>* PageMap::add_page_set() {
  GCM_DCHECK(page_set_count_ < kMaxPageSets);
  return page_sets_ + page_set_count_++;
}

std::optional<PageRun> PageMap::grow(std::size_t pages) {
  const PageIndex before = page_count();
  if (pages >= kMaxPages - before) return std::nullopt;
  if (pages * kPageSize >= kMinGrowthForProbe && !os::can_map_bytes(pages * kPageSize))
    return std::nullopt;
  // Big steps save system calls; a limit may allow only a small one.
  const std::size_t big_step =
      std::max({pages + 1, std::size_t{before} / 4, kHugePagesFrom / kPageSize});
  for (const std::size_t step : {big_step, pages + 1}) {
    const std::size_t after = std::min(align_up(before + step, kPagesPerHugePage), kMaxPages);
    if (!grow_side_tables(after)) continue;
    bounds_.size.store(after * kPageSize, std::memory_order_release);
    const PageIndex first = std::max<PageIndex>(before, kNoPage + 1);
    return PageRun{first, static_cast<std::uint32_t>(after - first)};
  }
  return std::nullopt;
}

bool PageMap::grow_side_tables(std::size_t pages) {
  for (auto& table : side_tables_) {
    if (table && !table->region.grow_to(((pages / 64) + 1) * table->bytes_per_group)) return false;
  }
  return true;
}

void PageMap::set_entries(PageRun run, PageEntry entry) {
  for (PageIndex page = run.first; page < run.end(); ++page) {
    entries_[page].store(entry, std::memory_order_release);
  }
}

void PageMap::disable_fast_free(const Block& block) {
  if (block.entry.cache_bin == kNoBin) return;
  PageEntry entry = block.entry;
  entry.cache_bin = kNoBin;
  set_entries(run_of(entry.span), entry);
}

void PageMap::set_fast_free_enabled(bool is_enabled) {
  bounds_.fast_free_base = is_enabled ? zone_.begin : ~Address{0} / 2;
}

// Tables with less than a system page for each group are too small to matter.
void PageMap::purge_side_tables(std::size_t group) {
  for (const auto& table : side_tables_) {
    if (!table || table->bytes_per_group % kSystemPageSize != 0) continue;
    // The first address of a region never changes, and the caller's lock excludes grow().
    os::discard(Range::sized(table->region.mapped().begin + (group * table->bytes_per_group),
                             table->bytes_per_group));
  }
}

void PageMap::replace_site_tag(const Block& block, SiteTag expected, SiteTag tag) {
  if (!block.entry.is_large()) {
    std::atomic_ref(*pointer_to<SiteTag>(block.range.end - kSiteTagSize))
        .compare_exchange_strong(expected, tag);
  } else if (get_site_tag(block) == expected) {
    span(block.entry.span).large_block_tag.set(tag);
  }
}

}  // namespace gcm

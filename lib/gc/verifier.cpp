#include "gc/verifier.hpp"

#include <array>
#include <bit>

#include "heap/movable.hpp"
#include "platform/linux/log.hpp"
#include "references/layout_table.hpp"

namespace gcm {
namespace {

// Smaller blocks are read whole, which also checks the marker's own skipping of untouched pages.
constexpr std::size_t kMinSizeToSkipUntouched = 512 * kMiB;

void require(bool holds, const char* invariant, Address address) {
  if (!holds) os::fatal("verifier: broken invariant at %#lx: %s", address, invariant);
}

}  // namespace

void Verifier::verify_span(PageEntry entry) const {
  const PageMap& page_map = heap_.page_map();
  const PageIndex first = entry.span;
  const Address start = page_map.address_of(first);
  const PageRun run = page_map.run_of(first);
  require((entry.is_large() ? heap_.spans().large_spans() : heap_.spans().small_spans())
              .contains(first),
          "a span is in the set for its size", start);
  require(!heap_.sweeper().unswept_spans().contains(first), "sweeping ends before marking starts",
          start);
  require(!heap_.pages().free_pages().contains_any(run), "a span has no free page", start);
  for (PageIndex page = first; page < run.end(); ++page) {
    require(page_map.entry(page).span == first, "each page of a span names it", start);
  }
  if (entry.is_large()) return;

  const SizeClassInfo& info = kSizeClasses[entry.size_class];
  const Span& span = page_map.span(first);
  std::size_t free_count = 0;
  for (std::size_t word = 0; word < info.bitmap_words(); ++word) {
    require((span.free[word].get() & ~info.valid_bits(word)) == 0, "only blocks are free", start);
    free_count += std::popcount(span.free[word].get());
  }
  require(run.count == info.pages, "a span has its class's pages", start);
  require(free_count == span.free_count, "the free count matches the bitmap", start);
  require(span.list_kind.get() == SpanListKind::kNone || free_count != 0,
          "a listed span has a free block", start);
}

void Verifier::verify_heap() const {
  const PageMap& page_map = heap_.page_map();
  for (PageIndex page = 0; page < page_map.page_count(); ++page) {
    const PageEntry entry = page_map.entry(page);
    if (entry.in_use() && entry.span == page) verify_span(entry);
  }
  heap_.caches().for_each_cached_block([&](BinIndex bin, Address cached) {
    const auto block = page_map.block_at(cached);
    require(block && block->range.begin == cached && block->entry.bin() == bin &&
                !heap_.is_free(*block),
            "a cached block is of its bin, and not also free", cached);
  });
}

void Verifier::add_edges(Range copy, Address origin) {
  const Range heap = heap_.page_map().range();
  for (Address at = copy.begin; at + sizeof(Address) <= copy.end; ++at) {
    const Address target = os::racy_word_at(at) & os::kAddressBits;
    if (heap.contains(target)) edges_.push_back({target, origin + (at - copy.begin)});
  }
}

void Verifier::collect_roots() {
  edges_.clear();
  const auto add_root = [this](Address root) { edges_.push_back({root & os::kAddressBits, 0}); };
  roots_.for_each_implicit_root(add_root);
  references_.for_each_root_address(add_root);
  // Other processes may write to shared mappings even now, and every pause reads those whole.
  const Status status =
      roots_.mappings.enumerate_ranges({.with_shared = false, .only_changes = false})
          .and_then([this] {
            return roots_.mappings.read_gathered(
                [this](Range copy, Address origin) { add_edges(copy, origin); });
          });
  if (!status) edges_.clear();
  if (marker_.settings().follows_stale_words) return;
  std::erase_if(edges_, [this](const Edge& edge) {
    return std::ranges::any_of(roots_.thread_stacks(), [&](const ThreadStack& stack) {
      return stack.dead.overlaps(Range::sized(edge.slot, sizeof(Address)));
    });
  });
}

void Verifier::scan_block(const Block& block) {
  const Range range = block.range;
  if (block.entry.kind == BlockKind::kTyped) {
    LayoutTable::for_each_pointer_word(range, range, [&](std::uint64_t word) {
      edges_.push_back({word & os::kAddressBits, range.begin});
    });
  } else if (block.entry.kind == BlockKind::kHandle) {
    edges_.push_back({os::racy_word_at(range.begin), range.begin});
  } else if (roots_.protected_ranges.overlaps(range)) {
    std::array<std::byte, kSystemPageSize> buffer{};
    read_in_pieces(roots_.memory, range, buffer,
                   [this](Range copy, Address origin) { add_edges(copy, origin); });
  } else if (holds_pointers(block.entry.kind)) {
    // An unaligned pointer may reach into an untouched page.
    const auto scan_pages = [&](Range pages) {
      const Range part =
          Range{pages.begin - sizeof(Address), pages.end + sizeof(Address)}.clipped_to(range);
      add_edges(part, part.begin);
    };
    if (range.size() < kMinSizeToSkipUntouched ||
        !roots_.memory.for_each_touched(range, os::Backing::kAnonymous, scan_pages)) {
      scan_pages(range);
    }
  }
}

void Verifier::verify_marks() {
  const Range heap = heap_.page_map().range();
  Vector<bool> is_visited(heap.size() / kGranule);
  while (!edges_.empty()) {
    const Edge edge = edges_.back();
    edges_.pop_back();
    const auto block = heap_.page_map().block_at(edge.target);
    if (!block) continue;
    if (!heap_.marks().is_marked(*block)) {
      if (marker_.may_have_missed(edge.target)) continue;
      os::fatal(
          "verifier: broken invariant: the block at %#lx is reachable from %#lx, but not marked",
          block->range.begin, edge.slot);
    }
    auto was_visited = is_visited[(block->range.begin - heap.begin) / kGranule];
    if (!was_visited) scan_block(*block);
    was_visited = true;
  }
}

}  // namespace gcm

#include "profiler/stopped_heap.hpp"

#include <algorithm>
#include <array>

#include "heap/allocation_request.hpp"

namespace gcm::leaks {
namespace {

std::size_t count_blocks(PageEntry span) {
  return span.is_large() ? 1 : kSizeClasses[span.size_class].blocks;
}

}  // namespace

StoppedHeap::StoppedHeap(const PageMap& page_map, const AllocationTable& table, const Roots& roots)
    : page_map_(page_map),
      table_(table),
      roots_(roots),
      signature_(page_map.range()),
      first_indices_(page_map.page_count()) {
  for (PageIndex page = 0; page < first_indices_.size(); ++page) {
    const PageEntry entry = page_map.entry(page);
    if (!entry.in_use() || entry.span != page) continue;
    first_indices_[page] = get_index_limit();
    spans_.insert(spans_.end(), align_up(count_blocks(entry), kIndexAlignment) / kIndexAlignment,
                  page);
  }
}

Block StoppedHeap::locate(BlockIndex index) const {
  const PageIndex span = spans_[index / kIndexAlignment];
  const PageEntry entry = page_map_.entry(span);
  if (entry.is_large()) return {page_map_.range_of(page_map_.run_of(span)), entry};
  const std::size_t index_in_span = index - first_indices_[span];
  const std::size_t size = kSizeClasses[entry.size_class].size;
  return {Range::sized(page_map_.address_of(span) + (index_in_span * size), size), entry,
          index_in_span};
}

std::optional<BlockIndex> StoppedHeap::find_index(Address address) const {
  const auto block = page_map_.block_at(address);
  if (!block) return std::nullopt;
  return first_indices_[block->entry.span] + block->index;
}

template <typename Visitor>
void StoppedHeap::for_each_heap_block(const Visitor& visit) const {
  for (BlockIndex first = 0; first < get_index_limit();) {
    Block block = locate(first);
    const std::size_t block_count = count_blocks(block.entry);
    for (; block.index < block_count; ++block.index) {
      visit(static_cast<BlockIndex>(first + block.index), block);
      block.range = Range::sized(block.range.end, block.range.size());
    }
    first += align_up(block_count, kIndexAlignment);
  }
}

void StoppedHeap::for_each_block(FunctionRef<void(BlockIndex)> visit) const {
  for_each_heap_block([&](BlockIndex index, const Block& block) {
    if (table_.is_tracked(block)) visit(index);
  });
}

void StoppedHeap::for_each_ignored_block(FunctionRef<void(const Block&)> visit) const {
  if (!table_.may_have_ignored_blocks()) return;
  for_each_heap_block([&](BlockIndex, const Block& block) {
    if (table_.is_ignored(block)) visit(block);
  });
}

bool StoppedHeap::is_protected(Range memory) const {
  return std::ranges::any_of(roots_.protected_ranges.all(),
                             [memory](Range range) { return range.overlaps(memory); });
}

void StoppedHeap::read_block(const Block& block, FunctionRef<void(Range, Address)> visit) const {
  if (!holds_pointers(block.entry.kind)) return;
  // malloc_usable_size lets a program use more than it requested.
  const Range usable = Range::sized(block.range.begin, get_usable_size(block.range.size()));
  const Range accessed{usable.begin, block.range.end + os::kScanOverrun};
  if (page_map_.range().contains(accessed) && !is_protected(accessed)) [[likely]] {
    visit(usable, usable.begin);
    return;
  }
  [&] [[gnu::noinline]] {
    std::array<std::byte, 16 * kKiB> buffer;
    read_in_pieces(roots_.memory, usable, buffer, visit);
  }();
}

[[gnu::flatten]] HeapGraph StoppedHeap::build_graph() const {
  HeapGraph graph(get_index_limit());
  const os::Sse2Filter filter(signature_);
  for_each_heap_block([&](BlockIndex index, const Block& block) {
    if (!table_.is_tracked(block)) return;
    const AllocationRecord record = table_.describe(block);
    graph.add_block(index, record.stack, record.memory.size());
    read_block(block, [&](Range copy, Address /*origin*/) {
      os::for_each_candidate(filter, copy, [&](std::uint64_t word) {
        // A pointer to the block itself, as in a short std::string, is no edge.
        const auto target = find_index(word & os::kAddressBits);
        if (target && *target != index) graph.add_edge(*target);
      });
    });
  });
  return graph;
}

// In short steps, since the filter gives a candidate without its address.
void StoppedHeap::for_each_pointer(Range memory,
                                   FunctionRef<void(Address, BlockIndex)> visit) const {
  constexpr std::size_t kStep = 32;
  const os::Sse2Filter filter(signature_);
  for (Address begin = memory.begin; begin < memory.end; begin += kStep) {
    const Range step = Range::sized(begin, kStep + sizeof(Address) - 1).clipped_to(memory);
    os::for_each_candidate(filter, step, [&](std::uint64_t word) {
      const auto target = find_index(word & os::kAddressBits);
      if (!target) return;
      Address slot = begin;
      for (Address address = begin; address + sizeof word <= step.end; address += sizeof word) {
        if (os::racy_word_at(address) == word) slot = address;
      }
      visit(slot, *target);
    });
  }
}

}  // namespace gcm::leaks

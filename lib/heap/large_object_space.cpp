#include "heap/large_object_space.hpp"

#include <cstring>

#include "platform/x86_64/context.hpp"

namespace gcm {

// `pages` is not yet in the page map, so no marker or sweeper reads it; zero it without `lock_`.
void LargeObjectSpace::prepare_pages(const PageHeap::Allocation& pages, BlockKind kind,
                                     bool zeroes) {
  spans_.prepare_for_writing(pages.run);
  if (zeroes || (pages.contents == Contents::kReclaimedData && holds_pointers(kind))) {
    const Range used = page_map_.range_of(pages.used_before);
    std::memset(pointer_to(used.begin), 0, used.size());
  }
}

void* LargeObjectSpace::allocate(const Request& request) {
  if (request.size >= kMaxHeapSize || request.alignment >= kMaxHeapSize) return nullptr;
  const auto pages = spans_.allocate_pages(get_page_count(request.size),
                                           std::max<std::size_t>(request.alignment / kPageSize, 1));
  if (!pages) return nullptr;
  const PageRun run = pages->run;
  void* block = pointer_to(page_map_.address_of(run.first));
  prepare_pages(*pages, request.kind, request.zeroed);

  const MutexLock locked(lock_);
  page_map_.span(run.first).large_block_tag.set(make_site_tag(request.caller));
  spans_.publish(run, {.size_class = kLargeClass, .kind = request.kind, .span = run.first});
  counters_.net_growth += static_cast<std::ptrdiff_t>(run.bytes());
  // From here on the block must be held by its address, not by a page index.
  asm volatile("" : "+r"(block) : : "memory");
  return block;
}

bool LargeObjectSpace::free(const Block& block) {
  const MutexLock locked(lock_);
  if (!spans_.large_spans().contains(block.entry.span)) return false;
  os::keep_visible(pointer_to(block.range.begin));
  marks_.missed_pages().insert(page_map_.run_of(block.entry.span));
  spans_.release(block.entry.span, Contents::kFreedData);
  counters_.net_growth -= static_cast<std::ptrdiff_t>(block.range.size());
  counters_.freed += block.range.size();
  return true;
}

bool LargeObjectSpace::resize(const Block& block, std::size_t size) {
  if (size >= kMaxHeapSize) return false;
  const PageRun before = page_map_.run_of(block.entry.span);
  const PageRun after{before.first, static_cast<std::uint32_t>(get_page_count(size))};
  if (after.count == before.count) return true;
  if (after.count > before.count) {
    const auto added = pages_.allocate_at({before.end(), after.count - before.count});
    if (!added) return false;
    prepare_pages(*added, block.entry.kind, false);
    const MutexLock locked(lock_);
    page_map_.set_entries(added->run, block.entry);
    page_map_.span(before.first).page_count.set(after.count);
  } else {
    const PageRun dropped{after.end(), before.count - after.count};
    const MutexLock locked(lock_);
    page_map_.span(before.first).page_count.set(after.count);
    page_map_.set_entries(dropped, {});
    marks_.missed_pages().insert(dropped);
    pages_.release(dropped, Contents::kFreedData);
  }
  counters_.net_growth += static_cast<std::ptrdiff_t>(after.bytes() - before.bytes());
  return true;
}

void LargeObjectSpace::with_locked_span(PageIndex page, FunctionRef<void(PageEntry)> visit) {
  const MutexLock locked(lock_);
  if (spans_.large_spans().contains(page)) visit(page_map_.entry(page));
}

}  // namespace gcm

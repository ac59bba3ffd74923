#include "heap/span_allocator.hpp"

#include "heap/sweeper.hpp"

namespace gcm {
namespace {

// Sweep steps before the heap may grow, on top of one for each page. The caller waits for them.
constexpr std::size_t kMaxSweepSteps = 16;

}  // namespace

SpanAllocator::SpanAllocator(PageMap& page_map, MarkBitmap& marks, PageHeap& pages,
                             Sweeper& sweeper, const os::Userfaultfd& userfaultfd)
    : page_map_(page_map),
      marks_(marks),
      pages_(pages),
      sweeper_(sweeper),
      userfaultfd_(userfaultfd),
      small_spans_(page_map),
      large_spans_(page_map),
      uncollectable_spans_(page_map),
      write_protected_pages_(page_map) {}

std::optional<PageHeap::Allocation> SpanAllocator::allocate_pages(std::size_t count,
                                                                  std::size_t alignment) {
  for (std::size_t steps = kMaxSweepSteps + count; steps > 0; --steps) {
    if (const auto pooled = pages_.allocate(count, alignment, false)) return pooled;
    if (!sweeper_.sweep_some()) break;
  }
  return pages_.allocate(count, alignment, true);
}

void SpanAllocator::publish(PageRun run, PageEntry entry) {
  page_map_.span(run.first).page_count.set(run.count);
  marks_.clear_span(entry);
  if (entry.is_large() && sweeper_.is_blocked()) marks_.get_bitmap(run.first)[0].set(1);
  if (is_movable(entry.kind)) has_had_movable_spans_.store(true, std::memory_order_relaxed);
  page_map_.set_entries(run, entry);
  (entry.is_large() ? large_spans_ : small_spans_).insert(run.first);
  if (entry.kind == BlockKind::kUncollectable ||
      (entry.kind == BlockKind::kScanned && is_malloc_uncollectable_)) {
    uncollectable_spans_.insert(run.first);
  }
  sweeper_.note_young(run.first);
}

void SpanAllocator::release(PageIndex first, Contents contents) {
  const PageRun run = page_map_.run_of(first);
  page_map_.set_entries(run, {});
  for (PageSet* spans : {&small_spans_, &large_spans_, &uncollectable_spans_}) spans->erase(first);
  sweeper_.forget_span(first);
  pages_.release(run, contents);
}

void SpanAllocator::make_malloc_uncollectable() {
  is_malloc_uncollectable_ = true;
  for_each_span([this](PageEntry entry) {
    if (entry.kind == BlockKind::kScanned) uncollectable_spans_.insert(entry.span);
  });
}

void SpanAllocator::unprotect(PageRun run) {
  write_protected_pages_.erase(run);
  userfaultfd_.unprotect(page_map_.range_of(run));
}

// The free pages that follow within the huge page are the next to be allocated.
void SpanAllocator::prepare_for_writing(PageRun run) {
  if (!write_protected_pages_.contains_any(run)) return;
  const PageIndex limit = align_up(run.end(), kPagesPerHugePage);
  run.count = pages_.free_pages().find({run.end(), limit - run.end()}, false) - run.first;
  unprotect(run);
  unprotect_count_.fetch_add(1, std::memory_order_relaxed);
}

}  // namespace gcm

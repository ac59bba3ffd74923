#pragma once

#include <atomic>
#include <optional>

#include "heap/mark_bitmap.hpp"
#include "heap/page_heap.hpp"
#include "heap/page_set.hpp"
#include "platform/linux/userfaultfd.hpp"

namespace gcm {

class Sweeper;

// Turns page runs into spans and back, for CentralFreeList and LargeObjectSpace. Any thread.
class SpanAllocator {
 public:
  SpanAllocator(PageMap& page_map, MarkBitmap& marks, PageHeap& pages, Sweeper& sweeper,
                const os::Userfaultfd& userfaultfd);

  // Sweeps before it lets the heap grow, so the caller holds no lock. `alignment` is in pages.
  std::optional<PageHeap::Allocation> allocate_pages(std::size_t count, std::size_t alignment);

  // These need the lock that guards the span. publish() makes it visible to markers and sweepers.
  void publish(PageRun run, PageEntry entry);
  void release(PageIndex first, Contents contents);

  // The sets hold the first page of each span.
  [[nodiscard]] const PageSet& small_spans() const { return small_spans_; }
  [[nodiscard]] const PageSet& large_spans() const { return large_spans_; }
  [[nodiscard]] const PageSet& uncollectable_spans() const { return uncollectable_spans_; }
  [[nodiscard]] bool has_had_movable_spans() const { return has_had_movable_spans_; }

  // With every lock of the heap held: blocks of kind kScanned become uncollectable, now and later.
  void make_malloc_uncollectable();
  [[nodiscard]] bool is_malloc_uncollectable() const { return is_malloc_uncollectable_; }

  // Visits the entry of each span, small ones first. Without a lock, a span may change meanwhile.
  template <typename Visitor>
  void for_each_span(const Visitor& visit) const {
    for (const PageSet* spans : {&small_spans_, &large_spans_}) {
      spans->for_each([&](PageIndex first) {
        const PageEntry entry = page_map_.entry(first);
        if (entry.span == first) visit(entry);
      });
    }
  }

  // A hint: a write to one of these pages may fault.
  [[nodiscard]] const PageSet& write_protected_pages() const { return write_protected_pages_; }
  void note_write_protected(PageRun run) { write_protected_pages_.insert(run); }
  void forget_write_protection() { write_protected_pages_.clear(); }
  void forget_write_protection(PageRun run) { write_protected_pages_.erase(run); }
  void unprotect(PageRun run);
  // Before `run` is allocated from: one system call costs less than a fault for every 4 KiB.
  void prepare_for_writing(PageRun run);
  // How often prepare_for_writing() made that call, since the last call of this.
  std::size_t take_unprotect_count() { return unprotect_count_.exchange(0); }

 private:
  PageMap& page_map_;
  MarkBitmap& marks_;
  PageHeap& pages_;
  Sweeper& sweeper_;
  const os::Userfaultfd& userfaultfd_;
  PageSet small_spans_;
  PageSet large_spans_;
  PageSet uncollectable_spans_;
  PageSet write_protected_pages_;
  bool is_malloc_uncollectable_ = false;
  std::atomic<bool> has_had_movable_spans_ = false;
  std::atomic<std::size_t> unprotect_count_ = 0;
};

}  // namespace gcm

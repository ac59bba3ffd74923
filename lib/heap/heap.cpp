#include "heap/heap.hpp"

namespace gcm {

constinit ThreadCache empty_thread_cache{};

// The constructors only store their references to `sweeper_`.
Heap::Heap(HeapBounds& bounds, const os::Userfaultfd& userfaultfd, bool poisons)
    : page_map_(bounds),
      marks_(page_map_),
      pages_(page_map_, userfaultfd),
      spans_(page_map_, marks_, pages_, sweeper_, userfaultfd),
      central_free_list_(page_map_, marks_, pages_, spans_, sweeper_, counters_),
      large_objects_(page_map_, marks_, pages_, spans_, counters_),
      sweeper_(page_map_, marks_, spans_, central_free_list_, large_objects_, counters_, poisons),
      caches_(central_free_list_, counters_),
      scavenger_(page_map_, pages_, spans_, central_free_list_, counters_) {}

void Heap::for_each_allocated_block(PageEntry span, FunctionRef<void(const Block&)> visit) const {
  if (span.is_large()) {
    visit(page_map_.get_block(span, 0));
    return;
  }
  const SizeClassInfo& info = kSizeClasses[span.size_class];
  for (std::size_t word = 0; word < info.bitmap_words(); ++word) {
    for_each_set_bit(info.valid_bits(word) & ~page_map_.span(span.span).free[word].get(),
                     [&](unsigned bit) { visit(page_map_.get_block(span, (word * 64) + bit)); });
  }
}

void Heap::for_each_uncollectable_block(FunctionRef<void(Address)> visit) const {
  spans_.uncollectable_spans().for_each([&](PageIndex first) {
    for_each_allocated_block(page_map_.entry(first),
                             [&](const Block& block) { visit(block.range.begin); });
  });
}

void Heap::for_each_unmarked_block(FunctionRef<void(Range)> visit) const {
  for (PageIndex page = 0; page < page_map_.page_count(); ++page) {
    const PageEntry span = page_map_.entry(page);
    if (!span.in_use() || span.span != page) continue;
    for_each_allocated_block(span, [&](const Block& block) {
      if (!marks_.is_marked(block)) visit(block.range);
    });
  }
}

void Heap::lock_all() {
  caches_.lock_all();
  large_objects_.lock().lock();
  pages_.lock().lock();
}

void Heap::unlock_all() {
  pages_.lock().unlock();
  large_objects_.lock().unlock();
  caches_.unlock_all();
}

}  // namespace gcm

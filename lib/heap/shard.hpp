#pragma once

#include <array>

#include "base/mutex.hpp"
#include "heap/page_map.hpp"

namespace gcm {

// The small spans that some of the threads allocate from. All-zero memory is an empty shard, and
// its lock guards the lists and every span that names it.
struct alignas(64) Shard {
  // Spans with free blocks, in FIFO order: the oldest entry has the most.
  struct SpanList {
    PageIndex first;
    PageIndex last;
  };

  SpanList& list(BinIndex bin, SpanListKind kind) {
    return lists[bin][kind == SpanListKind::kSparse ? 1 : 0];
  }

  // Moves a span to the end of a list, unless it is on that list already.
  void move_to_list(PageMap& page_map, BinIndex bin, PageIndex page, SpanListKind kind) {
    Span& span = page_map.span(page);
    const SpanListKind before = span.list_kind.get();
    if (kind == before) return;
    span.list_kind.set(kind);
    if (before != SpanListKind::kNone) {
      SpanList& old = list(bin, before);
      (span.previous == kNoPage ? old.first : page_map.span(span.previous).next) = span.next;
      (span.next == kNoPage ? old.last : page_map.span(span.next).previous) = span.previous;
    }
    if (kind == SpanListKind::kNone) return;
    SpanList& joined = list(bin, kind);
    span.previous = joined.last;
    span.next = kNoPage;
    (joined.last == kNoPage ? joined.first : page_map.span(joined.last).next) = page;
    joined.last = page;
  }

  // The span to allocate from, if there is one.
  PageIndex get_next_span(PageMap& page_map, BinIndex bin) {
    if (const PageIndex dense = list(bin, SpanListKind::kDense).first) return dense;
    const PageIndex sparse = list(bin, SpanListKind::kSparse).first;
    if (sparse != kNoPage) move_to_list(page_map, bin, sparse, SpanListKind::kDense);
    return sparse;
  }

  Mutex lock;
  unsigned cache_count;  // Guarded by ThreadCacheRegistry's lock.
  std::array<std::array<SpanList, 2>, kBinCount> lists;
};

// More shards mean less contention, and more free blocks out of a thread's reach.
inline constexpr unsigned kShardCount = 16;

}  // namespace gcm

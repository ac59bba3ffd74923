#pragma once

#include <atomic>
#include <cstddef>

#include "heap/central_free_list.hpp"
#include "platform/linux/clock.hpp"

namespace gcm {

// Returns idle memory to the kernel. Time is divided into decay epochs, and memory is purged after
// staying free for one to two of them. For the first worker, unless stated.
class Scavenger {
 public:
  // Shorter epochs would make programs that refill their memory pay for page faults.
  static constexpr Duration kEpochLength = 400ms;
  // Less change than this is not worth a wake-up or a cycle.
  static constexpr std::ptrdiff_t kMinNotableChange = 256 * kKiB;

  Scavenger(PageMap& page_map, PageHeap& pages, const SpanAllocator& spans,
            CentralFreeList& central_free_list, const HeapCounters& counters)
      : page_map_(page_map),
        pages_(pages),
        spans_(spans),
        central_free_list_(central_free_list),
        counters_(counters) {}

  [[nodiscard]] Instant epoch_end() const { return epoch_end_; }
  // Purges what has decayed, or with `purges_pool` all pooled pages. Returns whether another epoch
  // could purge more. `growth` is the heap's net growth in the epoch.
  bool end_epoch(std::ptrdiff_t growth, bool purges_pool);
  // Purges ahead of the epoch's end if the heap grows although half of it is free blocks, which are
  // then of sizes that the program no longer asks for.
  void purge_stranded_blocks();

  // Any thread. Purges all free memory at once, and returns whether there were free pages.
  bool purge_all();

 private:
  // Purges the system pages that lie wholly within free blocks. Returns whether some spans have yet
  // to decay.
  bool purge_within_spans(bool skips_decay);
  bool purge_free_runs(PageEntry entry);

  PageMap& page_map_;
  PageHeap& pages_;
  const SpanAllocator& spans_;
  CentralFreeList& central_free_list_;
  const HeapCounters& counters_;
  Instant epoch_end_;
  std::size_t pooled_at_last_epoch_ = 0;
  std::size_t fresh_at_last_check_ = 0;
};

}  // namespace gcm

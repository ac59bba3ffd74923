#pragma once

#include <array>
#include <atomic>
#include <optional>

#include "base/mutex.hpp"
#include "heap/page_map.hpp"
#include "heap/page_mapper.hpp"
#include "heap/page_set.hpp"

namespace gcm {

// What a run of pages may hold.
enum class Contents : std::uint8_t { kZero, kFreedData, kReclaimedData };

// Allocates runs of pages, lowest address first, so that the heap stays compact. Released pages
// are pooled, and preferred, until they are purged. Any thread.
class PageHeap {
 public:
  PageHeap(PageMap& page_map, const os::Userfaultfd& userfaultfd)
      : page_map_(page_map), mapper_(page_map, userfaultfd) {}

  struct Allocation {
    PageRun run;
    Contents contents;
    PageRun used_before;  // The part of `run` outside which all is zero.
  };

  // `alignment` is in pages, and applies to the address. Without `may_grow`, only the pool is used.
  std::optional<Allocation> allocate(std::size_t count, std::size_t alignment, bool may_grow);

  // Takes exactly these pages, if they are free or just past the end of the heap.
  std::optional<Allocation> allocate_at(PageRun run);

  void release(PageRun run, Contents contents);

  // Ends a decay epoch: purges what has been pooled since the last one, or with `everything` the
  // whole pool. Returns the bytes purged.
  std::size_t purge(bool everything);

  // Unmaps each run of at least `min_pages` free pages, and visits what it unmapped. No marker may
  // be running: one can still hold the address of a block that has been freed.
  void unmap_free_runs(std::size_t min_pages, PageMapper::RunVisitor visit);
  // Clears the contents, protection and advice of allocated pages.
  [[nodiscard]] bool reset_pages(PageRun run) { return mapper_.reset(run); }
  // For a newly opened Userfaultfd.
  [[nodiscard]] bool register_mapped_pages();

  // For the span at `first`, once some of its free blocks are purged, and once it has none left.
  void note_purged(PageIndex first) { purged_.insert(first); }
  void note_refilled(PageIndex first) { purged_.erase(first); }
  // After purging. khugepaged would otherwise fill the holes again to make huge pages of them.
  void update_huge_page_advice();

  // True for one caller each time that another huge page's worth has come from the kernel.
  [[nodiscard]] bool claim_growth() {
    return has_grown_.load(std::memory_order_relaxed) && has_grown_.exchange(false);
  }
  // Has the kernel clear the pages that are to be allocated next, so that their user need not.
  void prefault_ahead();

  // All that has ever been allocated from outside the pool.
  [[nodiscard]] std::size_t fresh_bytes() const { return fresh_pages_ * kPageSize; }
  [[nodiscard]] std::size_t pooled_bytes() const { return pooled_pages_ * kPageSize; }
  [[nodiscard]] std::size_t used_bytes() const { return used_pages_ * kPageSize; }
  [[nodiscard]] std::size_t get_free_mapped_bytes() const {
    const std::size_t used = used_bytes();
    return std::max(mapper_.mapped_bytes(), used) - used;
  }
  [[nodiscard]] const PageSet& free_pages() const { return free_; }
  Mutex& lock() { return lock_; }

 private:
  // No run of `count` pages in the set starts below hint[min(count, size) - 1].
  using Hints = std::array<PageIndex, 16>;

  std::optional<PageRun> find(const PageSet& set, Hints& hints, std::size_t count,
                              std::size_t alignment);
  [[nodiscard]] std::size_t count_free_pages_at_end() const;
  bool grow(std::size_t pages);
  PageMapper::Result make_usable(PageRun run);
  PageMapper::Result map_pages(PageRun run);
  void remove_from_pool(PageRun run);
  Allocation take(PageRun run);
  void note_fresh(PageRun run, std::size_t fresh);
  [[nodiscard]] std::uint64_t get_purged_free_pages(std::size_t group) const;
  void add_free(PageRun run);
  static void lower_hints(Hints& hints, PageIndex page);

  PageMap& page_map_;
  Mutex lock_;  // Guards the sets, except `purged_`.
  PageMapper mapper_;
  PageSet free_{page_map_};    // Mapped or not. Pages that the program occupies are not free.
  PageSet pooled_{page_map_};  // Free, and possibly still resident and not zero.
  PageSet idle_{page_map_};    // Pooled through a whole decay epoch.
  PageSet needs_zeroing_{page_map_};  // Pooled, and holds reclaimed data.
  PageSet prefaulted_{page_map_};     // Free and zero, but resident.
  PageSet small_pages_{page_map_};    // Whole groups that have had MADV_NOHUGEPAGE.
  PageSet purged_{page_map_};         // Purged wholly or in part, and not filled since.
  Hints free_hints_{};
  Hints pool_hints_{};
  std::atomic<std::size_t> pooled_pages_ = 0;  // Written under the lock.
  std::atomic<std::size_t> used_pages_ = 0;    // Likewise.
  std::atomic<std::size_t> fresh_pages_ = 0;   // Likewise.
  PageIndex frontier_ = kNoPage;               // Where growth in small steps has got to, if it has.
  alignas(64) std::atomic<bool> has_grown_ = false;
};

}  // namespace gcm

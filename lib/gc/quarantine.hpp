// The safety net under the rules for what counts as a pointer. An unreachable block is reclaimed
// only if its allocation site is a confirmed leak site (policy/leak_site_policy.hpp). All others
// are quarantined: they stay, with what they point to. Freeing one proves that its site hides
// pointers, and exempts that site for good.
#pragma once

#include <atomic>

#include "gc/policy/leak_site_policy.hpp"
#include "heap/heap.hpp"

namespace gcm {

class Quarantine {
 public:
  struct Verdict {
    // So much is about to be released that keeping all is cheaper than tracing it.
    bool cancels_sweep = false;
    // Released, but marked by an earlier cycle, so that only a full one can reclaim it.
    std::size_t released_old_bytes = 0;
  };

  // Blocks of one word of a span's bitmap.
  struct BlockSet {
    PageEntry span;
    std::uint32_t word;
    std::uint64_t bits;
  };
  // The blocks of a site that has grown in this cycle, or with the key zero those of all others.
  struct Batch {
    Site::Key key = 0;
    std::size_t bytes = 0;
    Vector<BlockSet> blocks{};
  };

  Quarantine(Heap& heap, const LeakSitePolicy& policy) : heap_(heap), policy_(policy) {}

  // For the coordinator, while the sweep is blocked. Either the world is stopped, or every free
  // takes the slow path.

  [[nodiscard]] bool is_enabled() const { return policy_.reserve != 0; }
  void disable() { policy_.reserve = 0; }
  // Before the sweep begins.
  void begin_cycle();
  // Counts the unmarked blocks by site, and confirms sites.
  Verdict classify(bool covers_all_spans);
  // For a cycle that runs because an allocation has failed at `site`.
  void set_exhausted_site(std::optional<SiteTag> site);
  // Quarantines the unmarked blocks of the other sites. The caller marks them, in this order: small
  // batches are the likelier owners of what several point to.
  [[nodiscard]] Vector<Batch> retain();
  // What a batch has kept alive counts as lost by its site: a small header may own a big buffer.
  void add_held_bytes(Site::Key key, std::size_t bytes);
  // Before the sweep is unblocked. `retained_bytes` were marked after classify().
  void count_released_blocks(std::size_t retained_bytes);
  [[nodiscard]] std::size_t cycle_count() const { return cycle_count_; }
  // Whether one more cycle may confirm a site.
  [[nodiscard]] bool has_pending_site() const { return has_pending_site_; }
  // Since begin_cycle(). After an exemption the sweep has to be cancelled.
  [[nodiscard]] bool has_new_exemption() const { return has_new_exemption_; }
  [[nodiscard]] bool has_freed_unmarked_block() const { return has_freed_unmarked_block_; }

  // Any thread.

  // Before the program frees or reallocates `block`, whose tag is `tag`.
  void before_free(const Block& block, SiteTag tag) {
    if (is_quarantined(tag) || heap_.sweeper().is_blocked()) [[unlikely]] {
      check_for_hiding(block, tag);
    }
  }
  // Whether before_free() may conclude from the marks: they are complete, and the sweep is blocked.
  void set_marks_are_final(bool are_final) { are_marks_final_ = are_final; }

  // Sites within `code` are exempt.
  void keep_library(Range code);

  [[nodiscard]] std::size_t quarantined_bytes() const { return quarantined_bytes_; }
  // `visit` must not call the program's allocator.
  void for_each_site(FunctionRef<void(const Site&)> visit);
  // In a forked child, which has no cycle in progress.
  void reset_after_fork();
  // Taken before the heap's locks.
  Mutex& lock() { return lock_; }

 private:
  template <typename Visitor>
  void for_each_unmarked(PageEntry span, const Visitor& visit);
  bool count_lost_blocks(PageEntry span);
  void record_growth(Site& site, bool covers_all_spans) const;
  void check_for_hiding(const Block& block, SiteTag tag);

  Heap& heap_;
  LeakSitePolicy policy_;
  std::optional<SiteTag> exhausted_site_;
  std::atomic<std::size_t> quarantined_bytes_ = 0;
  std::atomic<bool> are_marks_final_ = false;
  std::atomic<bool> has_new_exemption_ = false;
  std::atomic<bool> has_freed_unmarked_block_ = false;

  Mutex lock_;  // Guards the rest.
  SiteTable sites_;
  Vector<Range> kept_code_;
  Vector<PageIndex> spans_to_retain_;
  std::size_t cycle_count_ = 0;
  bool has_pending_site_ = false;
};

}  // namespace gcm

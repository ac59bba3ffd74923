#pragma once

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "gc/policy/cycle_plan.hpp"
#include "heap/scavenger.hpp"

namespace gcm {

// A program that has dropped its data, or leaks too slowly to trigger a cycle, gets a full cycle
// because time has passed. Once it has been idle through one, none is due until it allocates again.
class PeriodicCyclePolicy {
 public:
  // What the program did in a decay epoch.
  struct Activity {
    std::ptrdiff_t growth;
    std::size_t allocated_bytes;
    bool is_idle;
  };

  void note_epoch(Instant now, const Activity& activity) {
    // Faster growth triggers a cycle by itself. A busy program whose heap is steady is not leaking.
    const bool grows_slowly = activity.growth >= Scavenger::kMinNotableChange &&
                              std::cmp_less(activity.growth, activity.allocated_bytes / 16);
    is_idle_ = activity.is_idle && activity.growth < Scavenger::kMinNotableChange;
    is_worthwhile_ = grows_slowly || is_idle_;
    // A program that has freed much is no longer the one whose cycles found nothing.
    if (std::cmp_less(activity.allocated_bytes / 4, -activity.growth)) earliest_ = now;
  }

  // Any full cycle may have missed what the program drops next.
  void note_full_cycle(Instant ended, std::ptrdiff_t net_growth) {
    last_full_cycle_ = earliest_ = ended;
    growth_at_full_cycle_ = net_growth;
    is_idle_cycle_owed_ = true;
  }

  void note_periodic_cycle(Instant ended, Duration marking, std::size_t garbage) {
    low_yield_count_ = garbage >= kMiB ? 0 : std::min(low_yield_count_ + 1, kMaxDoublings);
    earliest_ = ended + (std::max(kMinInterval, kMinIntervalPerMarking * marking) *
                         (1 << low_yield_count_));
    if (is_idle_) is_idle_cycle_owed_ = false;
  }

  [[nodiscard]] Instant get_due_time(std::ptrdiff_t net_growth) const {
    const bool has_changed =
        std::abs(net_growth - growth_at_full_cycle_) >= Scavenger::kMinNotableChange;
    if (!has_changed && !is_idle_cycle_owed_) return kNever;
    return std::max(last_full_cycle_ + Scavenger::kEpochLength, earliest_);
  }
  // Whether a cycle that is due is worth its cost now.
  [[nodiscard]] bool is_worthwhile() const { return is_worthwhile_; }

 private:
  // Minimum ratio of the interval between periodic cycles to their mark time (4% CPU, and half of
  // that after a low-yield cycle).
  static constexpr int kMinIntervalPerMarking = 25;
  static constexpr Duration kMinInterval = 1s;
  static constexpr unsigned kMaxDoublings = 8;

  Instant last_full_cycle_;
  Instant earliest_;
  std::ptrdiff_t growth_at_full_cycle_ = 0;
  unsigned low_yield_count_ = 0;
  bool is_idle_cycle_owed_ = false;
  bool is_idle_ = false;
  bool is_worthwhile_ = false;
};

}  // namespace gcm

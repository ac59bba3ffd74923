// How far the heap may grow between full cycles: the growth budget.
//
// The part of a cycle's cost that is proportional to the live size gets a proportional budget, set
// by `growth`. The fixed part gets the budget that minimises time plus memory, which is the square
// root rule of MemBalancer. The larger of the two applies.
#pragma once

#include <cmath>

#include "gc/policy/rate_estimator.hpp"

namespace gcm {

class HeapSizer {
 public:
  static constexpr std::size_t kMinBudget = 2 * kMiB;

  struct Settings {
    unsigned growth_percent = 75;
    std::size_t limit = 0;  // On allocated bytes; 0 for none.
  };

  // Minimises `cost * rate / budget + budget / kMemoryWorthOneCore`.
  static std::size_t get_balanced_budget(double cost, const RateEstimator& rates) {
    const double budget = std::sqrt(cost * rates.allocation_rate() * kMemoryWorthOneCore);
    return static_cast<std::size_t>(std::clamp<double>(budget, kMinBudget, kMaxBalancedBudget));
  }

  // `is_leak_unlikely`: the program frees, and the last full cycle found next to no garbage.
  static std::size_t get_budget(const Settings& settings, const RateEstimator& rates,
                                bool is_leak_unlikely) {
    const std::size_t live = rates.live_bytes();
    std::size_t budget = std::max(rates.settled_bytes() / 100 * settings.growth_percent,
                                  get_balanced_budget(rates.fixed_cost(), rates));
    if (is_leak_unlikely) {
      const double affordable = rates.full_cycle_cost() * rates.allocation_rate() / kLowYieldShare;
      budget = static_cast<std::size_t>(
          std::clamp<double>(affordable, static_cast<double>(budget),
                             static_cast<double>(kMaxLowYieldFactor * budget)));
    }
    if (settings.limit == 0) return budget;
    // Past the limit, collecting still has to leave the program time to run.
    const std::size_t headroom = settings.limit - std::min(settings.limit, live);
    return std::min(budget, std::max({headroom, live / 8, kMinBudget}));
  }

 private:
  // Raising it trades memory for fewer cycles.
  static constexpr double kMemoryWorthOneCore = 64 * kMiB;
  static constexpr std::size_t kMaxBalancedBudget = 128 * kMiB;

  // The share of time for cycles that find nothing, and how far that may stretch the budget. A leak
  // that starts later is noticed within that much growth.
  static constexpr double kLowYieldShare = 0.02;
  static constexpr std::size_t kMaxLowYieldFactor = 4;
};

}  // namespace gcm

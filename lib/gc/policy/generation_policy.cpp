#include "gc/policy/generation_policy.hpp"

#include "gc/policy/heap_sizer.hpp"

namespace gcm {
namespace {

// Below this, a full cycle is as cheap as a minor one and needs no write protection.
constexpr Duration kMinTracingForMinorCycles = 500us;

constexpr double kTrialShare = 0.05;

// The first minor cycle after a full one has more to rescan than the rest, and any may be unlucky.
constexpr unsigned kMaxLosingCycles = 3;

}  // namespace

void GenerationPolicy::update(const CycleResult& result, const RateEstimator& rates,
                              std::size_t budget) {
  if (result.kind == CycleKind::kFull) {
    trial_budget_.deposit(kTrialShare * to_seconds(result.get_cost()));
    const bool can_win = result.tracing >= kMinTracingForMinorCycles && !rates.is_low_yield();
    if (!prefers_minor_) trial_ = {};
    prefers_minor_ = can_win && (prefers_minor_ || trial_budget_.is_affordable());
    return;
  }
  // It ran for another reason, and says nothing about a full nursery.
  if (!prefers_minor_ || result.growth < get_nursery_size(rates, budget) / 2) return;

  const double cost = to_seconds(result.get_cost());
  const auto garbage =
      static_cast<double>(result.growth - std::min(result.growth, result.marked_bytes));
  trial_.cost.add(cost);
  trial_.marking.add(to_seconds(result.marking));
  trial_.marked_bytes.add(static_cast<double>(result.marked_bytes));
  const double loss = cost - (garbage * rates.full_cycle_cost() / static_cast<double>(budget));
  trial_.loss = loss > 0 ? trial_.loss + loss : 0;
  trial_.losing_count = loss > 0 ? trial_.losing_count + 1 : 0;
  if (trial_.losing_count >= kMaxLosingCycles) {
    prefers_minor_ = false;
    trial_budget_.charge(trial_.loss);
  }
}

// Costlier cycles come less often, which also lets more blocks die.
std::size_t GenerationPolicy::get_nursery_size(const RateEstimator& rates,
                                               std::size_t budget) const {
  const double cost = std::max(trial_.cost.get(), rates.fixed_cost());
  return std::min(HeapSizer::get_balanced_budget(cost, rates),
                  std::max(budget / 2, HeapSizer::kMinBudget));
}

}  // namespace gcm

#include "gc/policy/pacer.hpp"

#include <algorithm>

namespace gcm {
namespace {

constexpr std::size_t kMinFirstTrigger = 4 * kMiB;
constexpr std::size_t kMaxFirstTrigger = 8 * kMiB;

// Growth after which a cycle shows whether a suspected leak site still loses blocks.
constexpr std::size_t kFollowUpTrigger = kMiB;

// Reading a byte of roots is paid for by this fraction of a byte of growth.
constexpr std::size_t kRootBytesPerGrowth = 2;

// After this many aborted cycles in a row, the interval between attempts stops doubling.
constexpr unsigned kMaxAbortDoublings = 5;

// With more busy threads than processors, assists cannot hold the program back. Cycles then stop
// the world for this many cycles before concurrent marking is tried again.
constexpr unsigned kOversubscribedCycles = 64;

// What the program may lose to faults while a cycle marks, as a share of the marking.
constexpr double kMaxFaultingShare = 0.1;

// Assisting for longer than this for each byte allocated would feel like a pause.
constexpr Duration kMaxMarkingPerByte = 100ns;

// Taking a snapshot is itself a pause of several goals.
constexpr int kMinPauseGoalsForSnapshot = 8;
// The share of the program's time that snapshots may cost beyond stopping the world.
constexpr double kSnapshotShare = 0.2;

// Under stress, one cycle in this many is full.
constexpr std::size_t kStressFullInterval = 8;

}  // namespace

void Pacer::update(const CycleResult& result) {
  // A snapshot has no barrier, so later cycles cannot build on its marks.
  are_marks_complete_ = result.status.has_value() && result.strategy != Strategy::kSnapshot;
  if (!result.status) {
    has_snapshot_failed_ |= result.status.error().code == AbortCode::kSnapshotFailed;
    consecutive_aborts_ = std::min(consecutive_aborts_ + 1, kMaxAbortDoublings + 1);
    return;
  }
  consecutive_aborts_ = 0;
  ++completed_count_;
  last_ = result;
  oversubscribed_cycles_left_ = result.blocked_thread_count > result.marker_count
                                    ? kOversubscribedCycles
                                    : std::max(oversubscribed_cycles_left_, 1U) - 1;
  rates_.update(result);
  generations_.update(result, rates_, get_budget());
  if (result.strategy == Strategy::kSnapshot) {
    snapshot_budget_.charge(to_seconds(result.faulting + result.stalls) -
                            to_seconds(result.tracing / result.marker_count));
  }
  snapshot_budget_.deposit(kSnapshotShare * to_seconds(result.interval));
}

std::size_t Pacer::get_budget() const {
  const bool is_leak_unlikely =
      rates_.is_low_yield() && last_.has_freed && !settings_.expects_garbage;
  return HeapSizer::get_budget({settings_.growth_percent, settings_.limit}, rates_,
                               is_leak_unlikely);
}

Duration Pacer::get_full_marking_time() const {
  return from_seconds(rates_.tracing_per_byte() * static_cast<double>(rates_.old_bytes()));
}

bool Pacer::may_run_minor(const Conditions& conditions) const {
  return settings_.generational && settings_.concurrent && conditions.can_track_writes &&
         (settings_.stress || conditions.is_compacting || generations_.prefers_minor() ||
          conditions.requested_kind == CycleKind::kMinor);
}

CycleKind Pacer::choose_kind(const Conditions& conditions) const {
  if (!are_marks_complete_ || !may_run_minor(conditions)) return CycleKind::kFull;
  if (conditions.requested_kind) return *conditions.requested_kind;
  if (conditions.is_compacting) return CycleKind::kMinor;
  const bool needs_full = settings_.stress
                              ? completed_count_ % kStressFullInterval == 0
                              : !last_.is_heap_write_protected ||
                                    rates_.old_bytes() > rates_.live_bytes() + (get_budget() / 2);
  return needs_full ? CycleKind::kFull : CycleKind::kMinor;
}

// `pause` is how long marking would take with the world stopped.
Strategy Pacer::choose_strategy(const Conditions& conditions, Duration pause) const {
  if (!settings_.concurrent || oversubscribed_cycles_left_ != 0) return Strategy::kStopTheWorld;
  if (conditions.can_track_writes) return Strategy::kIncrementalUpdate;
  const bool is_snapshot_worthwhile = pause > kMinPauseGoalsForSnapshot * settings_.pause &&
                                      (snapshot_budget_.is_affordable() || settings_.stress);
  return conditions.can_snapshot && !has_snapshot_failed_ && is_snapshot_worthwhile
             ? Strategy::kSnapshot
             : Strategy::kStopTheWorld;
}

// While a cycle marks, the program's writes fault and their pages are scanned again. Where that is
// costly, the runway is short and the program spends most of the cycle assisting.
std::size_t Pacer::get_runway(Duration marking, std::size_t budget) const {
  const double seconds = to_seconds(marking);
  const double unassisted = rates_.allocation_rate() * seconds;
  const double affordable =
      seconds * kMaxFaultingShare / std::max(rates_.faulting_per_byte(), 1e-12);
  const double runway =
      std::max(std::min(unassisted, affordable), seconds / to_seconds(kMaxMarkingPerByte));
  return std::min(static_cast<std::size_t>(runway) + 1, budget / 2);
}

CyclePlan Pacer::get_plan(const Conditions& conditions) const {
  const std::size_t budget = get_budget();
  const std::size_t nursery = generations_.get_nursery_size(rates_, budget);
  CyclePlan plan{.kind = choose_kind(conditions), .prepares_minor = may_run_minor(conditions)};

  std::size_t growth_to_goal = nursery;
  if (plan.kind == CycleKind::kFull) {
    // What was allocated during a snapshot is black, and takes up part of the budget.
    const std::size_t black = last_.strategy == Strategy::kSnapshot
                                  ? std::min(last_.growth_while_marking, budget / 2)
                                  : 0;
    const std::size_t goal = rates_.live_bytes() + budget - black;
    growth_to_goal = std::max(goal - std::min(goal, rates_.old_bytes()), HeapSizer::kMinBudget);
    plan.expected_bytes =
        rates_.old_bytes() + last_.quarantined_bytes +
        static_cast<std::size_t>(rates_.survival() * static_cast<double>(growth_to_goal));
    plan.expected_marking =
        from_seconds(rates_.tracing_per_byte() * static_cast<double>(plan.expected_bytes));
  } else {
    plan.expected_bytes = static_cast<std::size_t>(generations_.expected_bytes());
    plan.expected_marking = from_seconds(generations_.expected_marking());
  }

  const Duration pause = plan.expected_marking / last_.marker_count;
  plan.strategy = choose_strategy(conditions, pause);
  plan.starts_in_pause =
      plan.strategy == Strategy::kStopTheWorld ||
      (plan.strategy == Strategy::kIncrementalUpdate && pause <= settings_.pause);
  plan.runway = plan.kind == CycleKind::kFull ? get_runway(plan.expected_marking, growth_to_goal)
                                              : nursery / 2;
  plan.overrun = budget / 2;
  plan.trigger = growth_to_goal - (plan.starts_in_pause ? 0 : plan.runway);

  if (completed_count_ == 0) {
    plan.trigger = std::clamp(settings_.reserve, kMinFirstTrigger, kMaxFirstTrigger);
  }
  if (consecutive_aborts_ != 0) plan.trigger = HeapSizer::kMinBudget << consecutive_aborts_;
  plan.trigger = std::max({plan.trigger, conditions.untrackable_root_bytes / kRootBytesPerGrowth,
                           min_heap_size_ - std::min(min_heap_size_, conditions.allocated_bytes)});
  if (last_.has_pending_leak_site && consecutive_aborts_ == 0)
    plan.trigger = std::min(plan.trigger, kFollowUpTrigger);
  return plan;
}

}  // namespace gcm

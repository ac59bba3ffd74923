#include "gc/policy/rate_estimator.hpp"

#include <utility>

namespace gcm {
namespace {

// The first pause also opens files and touches the collector's memory for the first time.
constexpr int kFirstPauseDiscount = 8;

// Marking less than this says more about fixed costs than about its speed.
constexpr std::size_t kMinBytesForTracingRate = kMiB;

}  // namespace

void RateEstimator::update(const CycleResult& result) {
  const Duration running = std::max(result.interval - result.stalls, result.interval / 16);
  allocation_rate_.add(static_cast<double>(result.growth) / to_seconds(std::max(running, 1ns)));
  // The smaller of two samples, so that one pause on a busy machine does not count.
  const Duration previous = std::exchange(last_fixed_cost_, result.fixed_cost)
                                .value_or(result.fixed_cost / kFirstPauseDiscount);
  fixed_cost_.add(to_seconds(std::min(result.fixed_cost, previous)));

  growth_since_full_ += result.growth;
  if (result.kind == CycleKind::kMinor) {
    old_bytes_ = std::min(old_bytes_ + result.marked_bytes, result.allocated_bytes);
    return;
  }
  old_bytes_ = std::min(result.marked_bytes, result.allocated_bytes);
  const auto gain = static_cast<double>(old_bytes_) - static_cast<double>(live_bytes_);
  survival_ =
      std::clamp(gain / static_cast<double>(std::exchange(growth_since_full_, 0) + 1), 0.0, 1.0);
  const std::size_t floating =
      std::min(result.growth_while_marking, old_bytes_ - std::min(old_bytes_, settled_bytes_));
  settled_bytes_ = old_bytes_ - floating;
  live_bytes_ = old_bytes_;
  tracing_per_byte_.add(to_seconds(result.tracing) /
                        static_cast<double>(std::max(live_bytes_, kMinBytesForTracingRate)));
  full_cycle_cost_.add(to_seconds(result.get_cost()));
  if (result.growth_while_marking != 0) {
    faulting_per_byte_.add(to_seconds(result.faulting) /
                           static_cast<double>(result.growth_while_marking));
  }
}

}  // namespace gcm

#pragma once

#include <algorithm>
#include <chrono>
#include <optional>

#include "gc/policy/cycle_plan.hpp"

namespace gcm {

constexpr double to_seconds(Duration duration) {
  return std::chrono::duration<double>(duration).count();
}
constexpr Duration from_seconds(double seconds) {
  return std::chrono::duration_cast<Duration>(std::chrono::duration<double>(seconds));
}

// An exponential moving average in which each sample weighs as much as all before it.
class MovingAverage {
 public:
  void add(double sample) { value_ = (value_.value_or(sample) + sample) / 2; }
  [[nodiscard]] double get() const { return value_.value_or(0); }

 private:
  std::optional<double> value_;
};

// The smoothed measurements that the other policies work from. Times are in seconds.
class RateEstimator {
 public:
  void update(const CycleResult& result);

  // Net growth for each second in which the program runs.
  [[nodiscard]] double allocation_rate() const { return allocation_rate_.get(); }
  [[nodiscard]] double fixed_cost() const { return fixed_cost_.get(); }
  // The rest is of full cycles.
  [[nodiscard]] double tracing_per_byte() const { return tracing_per_byte_.get(); }
  [[nodiscard]] double full_cycle_cost() const { return full_cycle_cost_.get(); }
  // For each byte of growth while marking.
  [[nodiscard]] double faulting_per_byte() const { return faulting_per_byte_.get(); }

  // These are not smoothed, so that a leak that starts is acted on at once.
  [[nodiscard]] std::size_t live_bytes() const { return live_bytes_; }
  // Without what may have been marked only because it was allocated during the cycle. Counting that
  // would let a longer cycle raise the budget of the next.
  [[nodiscard]] std::size_t settled_bytes() const { return settled_bytes_; }
  // With what minor cycles have marked since the last full one.
  [[nodiscard]] std::size_t old_bytes() const { return old_bytes_; }
  // The share of the growth between the last two full cycles that stayed live.
  [[nodiscard]] double survival() const { return survival_; }
  [[nodiscard]] bool is_low_yield() const { return survival_ > 7.0 / 8; }

 private:
  MovingAverage allocation_rate_;
  MovingAverage fixed_cost_;
  MovingAverage tracing_per_byte_;
  MovingAverage full_cycle_cost_;
  MovingAverage faulting_per_byte_;
  std::optional<Duration> last_fixed_cost_;
  std::size_t live_bytes_ = 0;
  std::size_t settled_bytes_ = 0;
  std::size_t old_bytes_ = 0;
  std::size_t growth_since_full_ = 0;
  double survival_ = 1;
};

}  // namespace gcm

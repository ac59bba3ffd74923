// Minor cycles are used for as long as they reclaim a byte more cheaply than full ones. Trying them
// again after they have lost may cost a twentieth of what full cycles do.
#pragma once

#include "gc/policy/rate_estimator.hpp"
#include "gc/policy/trial_budget.hpp"

namespace gcm {

class GenerationPolicy {
 public:
  // `budget` is the growth between full cycles.
  void update(const CycleResult& result, const RateEstimator& rates, std::size_t budget);

  [[nodiscard]] bool prefers_minor() const { return prefers_minor_; }
  // The growth between minor cycles.
  [[nodiscard]] std::size_t get_nursery_size(const RateEstimator& rates, std::size_t budget) const;
  [[nodiscard]] double expected_marking() const { return trial_.marking.get(); }
  [[nodiscard]] double expected_bytes() const { return trial_.marked_bytes.get(); }

 private:
  // An unbroken series of minor cycles.
  struct Trial {
    MovingAverage cost;
    MovingAverage marking;
    MovingAverage marked_bytes;
    double loss = 0;  // Against full cycles, since minor ones last won.
    unsigned losing_count = 0;
  };

  bool prefers_minor_ = false;
  Trial trial_;
  TrialBudget trial_budget_;
};

}  // namespace gcm

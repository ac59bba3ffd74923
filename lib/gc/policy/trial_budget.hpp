#pragma once

#include <algorithm>

namespace gcm {

// A token bucket, in seconds, for a choice that may turn out to cost more than its alternative. The
// choice is made only while nothing is owed, so its losses stay within what is deposited.
class TrialBudget {
 public:
  void deposit(double seconds) { debt_ = std::max(debt_ - seconds, 0.0); }
  void charge(double seconds) { debt_ += std::max(seconds, 0.0); }
  [[nodiscard]] bool is_affordable() const { return debt_ == 0; }

 private:
  double debt_ = 0;
};

}  // namespace gcm

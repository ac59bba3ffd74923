// How much an allocating thread has to do for a concurrent cycle. The objective is that marking
// ends within the plan's runway, with no thread stalled for more than a slice at a time.
#pragma once

#include <algorithm>

#include "gc/policy/cycle_plan.hpp"

namespace gcm {

class AssistController {
 public:
  // Growth between two slices. Less would stall even a short piece of the program's work.
  static constexpr std::size_t kMinReportInterval = 2 * kKiB;

  AssistController(const CyclePlan& plan, Duration pause_goal)
      : plan_(plan), slice_(std::max<Duration>(pause_goal / 4, kMinSlice)) {}

  // The growth between two slices at which a thread does half of the marking, and a worker the
  // rest.
  [[nodiscard]] std::size_t get_report_interval() const {
    const auto slice_count = static_cast<std::size_t>(plan_.expected_marking / 2 / slice_) + 1;
    return std::max(plan_.runway / slice_count, kMinReportInterval);
  }

  // The first quarter of the runway is free, and the rest is earned by progress.
  [[nodiscard]] bool is_behind(std::size_t growth, std::size_t marked_bytes) const {
    // No thread can help with a snapshot, or see its progress.
    if (plan_.strategy == Strategy::kSnapshot) return is_overrun(growth);
    const double progress =
        static_cast<double>(marked_bytes + 1) / static_cast<double>(plan_.expected_bytes + 1);
    const double share = 0.25 + (0.75 * std::min(progress, 1.0));
    return static_cast<double>(growth) > static_cast<double>(plan_.runway) * share;
  }

  // Slices cannot hold back more threads than there are processors.
  [[nodiscard]] bool is_overrun(std::size_t growth) const {
    return growth > plan_.runway + plan_.overrun;
  }

  // A big block makes its thread owe more than a slice: about the time to scan it.
  [[nodiscard]] Duration get_assist_time(std::size_t bytes) const {
    return std::max<Duration>(slice_, 1ns * bytes);
  }

 private:
  static constexpr Duration kMinSlice = 20us;

  CyclePlan plan_;
  Duration slice_;
};

}  // namespace gcm

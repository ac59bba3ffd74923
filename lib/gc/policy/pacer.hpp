// Plans the next cycle from the results of earlier ones. It is arithmetic, with no clock or thread
// of its own, and the plan that it returns is final.
//
//   goal    = live + budget                (HeapSizer)
//   runway  = growth expected during concurrent marking, at most half of the budget
//   trigger = goal - runway
//
// Growth is net of frees, so a program that frees what it allocates hardly ever collects.
#pragma once

#include <optional>

#include "gc/policy/generation_policy.hpp"
#include "gc/policy/heap_sizer.hpp"

namespace gcm {

class Pacer {
 public:
  struct Settings {
    unsigned growth_percent = 75;
    Duration pause = 1ms;
    bool concurrent = true;
    bool generational = true;
    std::size_t limit = 0;  // On allocated bytes; 0 for none.
    // Nothing is reclaimed before the quarantine is this full, so the first cycle waits for it.
    std::size_t reserve = 0;
    bool stress = false;           // Cycles come on request, and mix the two kinds.
    bool expects_garbage = false;  // The program was written for a collector.
  };

  // What the process allows or needs at present.
  struct Conditions {
    bool can_track_writes = true;
    bool can_snapshot = false;
    bool is_compacting = false;  // It needs many short pauses, and so minor cycles.
    std::size_t allocated_bytes = 0;
    std::size_t untrackable_root_bytes = 0;  // Each pause has to read them.
    // For a cycle that the program asks for. It is minor only if it can be.
    std::optional<CycleKind> requested_kind{};
  };

  explicit Pacer(const Settings& settings) : settings_(settings) {}

  void update(const CycleResult& result);
  // The marks no longer describe a finished cycle, so the next one is full.
  void invalidate_marks() { are_marks_complete_ = false; }
  void expect_garbage() {
    settings_.expects_garbage = true;
    settings_.reserve = 0;
  }
  void set_limit(std::size_t limit) { settings_.limit = limit; }
  // No cycle is triggered while less than this is allocated.
  void set_min_heap_size(std::size_t bytes) { min_heap_size_ = bytes; }

  [[nodiscard]] CyclePlan get_plan(const Conditions& conditions) const;
  [[nodiscard]] std::size_t live_bytes() const { return rates_.old_bytes(); }
  [[nodiscard]] Duration get_full_marking_time() const;

 private:
  [[nodiscard]] std::size_t get_budget() const;
  [[nodiscard]] bool may_run_minor(const Conditions& conditions) const;
  [[nodiscard]] CycleKind choose_kind(const Conditions& conditions) const;
  [[nodiscard]] Strategy choose_strategy(const Conditions& conditions, Duration pause) const;
  [[nodiscard]] std::size_t get_runway(Duration marking, std::size_t budget) const;

  Settings settings_;
  RateEstimator rates_;
  GenerationPolicy generations_;
  TrialBudget snapshot_budget_;
  CycleResult last_;  // That completed.
  std::size_t completed_count_ = 0;
  std::size_t min_heap_size_ = 0;
  unsigned consecutive_aborts_ = 0;
  unsigned oversubscribed_cycles_left_ = 0;
  bool are_marks_complete_ = false;
  bool has_snapshot_failed_ = false;
};

}  // namespace gcm

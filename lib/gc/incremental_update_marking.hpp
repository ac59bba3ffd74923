// Mostly concurrent marking (Boehm, Demers and Shenker). An existing binary has no write barrier,
// so the kernel's dirty bits serve as one. A pass write-protects the dirty pages, then scans the
// marked blocks on them and the roots. Passes run beside the program until little is left. The last
// runs with the world stopped, within the pause goal; if that runs out, the program resumes and the
// passes go on. A cycle that is expected to fit the goal starts with that last pass.
//
// A minor cycle keeps the marks of the one before, so the same passes trace only what is new.
// Blocks allocated meanwhile are unmarked and traced like any other, so most of them can die in the
// cycle that they were born in.
#pragma once

#include "gc/marking_strategy.hpp"

namespace gcm {

class IncrementalUpdateMarking final : public MarkingStrategy {
 public:
  IncrementalUpdateMarking(MarkingEngine& engine, const CyclePlan& plan,
                           const Coordinator& coordinator)
      : engine_(engine), plan_(plan), coordinator_(coordinator) {}

  std::expected<Outcome, AbortReason> mark_reachable() override;
  // A program thread that coordinates would wait for the classification either way.
  [[nodiscard]] bool allows_concurrent_quarantine() const override {
    return engine_.progress.was_concurrent;
  }
  std::expected<bool, AbortReason> mark_quarantined(Quarantine& quarantine) override;

 private:
  Status mark_until_pause_finishes(bool processes_references);
  Status run_concurrent_passes();
  Status run_concurrent_pass();
  // True if marking is complete, in which case the pause goes on.
  std::expected<bool, AbortReason> try_final_pause(bool may_resume, bool processes_references);

  MarkingEngine& engine_;
  const CyclePlan& plan_;
  const Coordinator& coordinator_;
  unsigned stagnant_pass_count_ = 0;
};

}  // namespace gcm

#pragma once

#include "gc/marking_strategy.hpp"

namespace gcm {

// Marks in one pause, however long, on all workers.
class StopTheWorldMarking final : public MarkingStrategy {
 public:
  StopTheWorldMarking(MarkingEngine& engine, Address own_stack, bool processes_references = true)
      : engine_(engine), own_stack_(own_stack), processes_references_(processes_references) {}

  std::expected<Outcome, AbortReason> mark_reachable() override {
    return engine_.begin_pause(own_stack_)
        .and_then([this] { return engine_.scan_roots(own_stack_); })
        .and_then([this] { return engine_.terminate(kNever, processes_references_); })
        .transform([](bool /*is_finished*/) { return Outcome::kMarked; });
  }

  std::expected<bool, AbortReason> mark_quarantined(Quarantine& quarantine) override {
    if (!trace_quarantine(engine_, quarantine)) return true;
    return engine_.terminate(kNever, false);
  }

 private:
  MarkingEngine& engine_;
  const Address own_stack_;
  const bool processes_references_;
};

}  // namespace gcm

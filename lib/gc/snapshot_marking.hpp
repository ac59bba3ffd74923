// Snapshot-at-the-beginning marking (Yuasa) without a barrier, for where userfaultfd is refused. A
// pause scans the roots that a fork does not freeze, and forks; the child marks its copy while the
// program runs. What was unreachable then stays so, and what is allocated meanwhile is black. The
// marks return through a shared mapping.
#pragma once

#include "gc/marking_strategy.hpp"
#include "gc/verifier.hpp"

namespace gcm {

class SnapshotMarking final : public MarkingStrategy {
 public:
  // `verifier` may be null.
  SnapshotMarking(MarkingEngine& engine, Quarantine& quarantine, Verifier* verifier,
                  Address own_stack)
      : engine_(engine), quarantine_(quarantine), verifier_(verifier), own_stack_(own_stack) {}
  ~SnapshotMarking();
  SnapshotMarking(const SnapshotMarking&) = delete;
  SnapshotMarking& operator=(const SnapshotMarking&) = delete;

  // Whether the state of the process allows it.
  static bool is_possible(MarkingEngine& engine);

  std::expected<Outcome, AbortReason> mark_reachable() override;
  std::expected<bool, AbortReason> mark_quarantined(Quarantine& quarantine) override;

 private:
  struct Results;
  enum class Stage : std::uint8_t { kReachable, kRetained };

  [[nodiscard]] Results& results() const { return *pointer_to<Results>(mapping_.begin); }
  void run_child();
  void export_marks(Stage stage);
  void import_marks(Stage stage);

  MarkingEngine& engine_;
  Quarantine& quarantine_;
  Verifier* const verifier_;
  const Address own_stack_;
  Range mapping_;
};

}  // namespace gcm

#pragma once

#include "gc/marking_engine.hpp"
#include "gc/quarantine.hpp"

namespace gcm {

// The thread that runs a cycle.
struct Coordinator {
  Address own_stack = 0;  // Where it left the program's stack; zero for a worker.
  // Called when marking has to go on concurrently. True if a worker will take the cycle over.
  bool (*hand_off)(void* context) = nullptr;
  void* context = nullptr;
};

// How a cycle gets a consistent view of the heap.
class MarkingStrategy {
 public:
  enum class Outcome : std::uint8_t { kMarked, kHandedOff };

  // Marks all that the program can reach. It ends in a pause, or else has begun the sweep itself.
  [[nodiscard]] virtual std::expected<Outcome, AbortReason> mark_reachable() = 0;

  // Whether the program may run while the quarantine classifies blocks.
  [[nodiscard]] virtual bool allows_concurrent_quarantine() const { return false; }

  // Marks the blocks that `quarantine` retains, and all that they lead to. False if the sweep has
  // to be cancelled.
  [[nodiscard]] virtual std::expected<bool, AbortReason> mark_quarantined(
      Quarantine& quarantine) = 0;

 protected:
  ~MarkingStrategy() = default;
};

// Marks from the blocks that `quarantine` retains. Returns whether any of them may hold pointers.
inline bool trace_quarantine(MarkingEngine& engine, Quarantine& quarantine) {
  bool may_hold_pointers = false;
  for (const Quarantine::Batch& batch : quarantine.retain()) {
    const auto mark_roots = [&](MarkingVisitor& visitor) {
      for (const auto& [span, word, bits] : batch.blocks) {
        may_hold_pointers |= holds_pointers(span.kind);
        visitor.mark_blocks(span, word, bits);
      }
    };
    const std::size_t marked_before = engine.marker.marked_bytes();
    engine.ambiguous_tracer.trace(AmbiguousTracer::Source::kQuarantine, mark_roots,
                                  [&] { return engine.drain(kNever); });
    const std::size_t marked = engine.marker.marked_bytes() - marked_before;
    quarantine.add_held_bytes(batch.key, marked - std::min(marked, batch.bytes));
  }
  return may_hold_pointers;
}

}  // namespace gcm

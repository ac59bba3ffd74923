#pragma once

#include <expected>
#include <optional>

#include "gc/ambiguous_tracer.hpp"
#include "gc/mark_assist.hpp"
#include "gc/pause.hpp"
#include "gc/root_marker.hpp"
#include "references/reference_processor.hpp"

namespace gcm {

// The components that every marking strategy uses, and the steps that they share. All state that a
// thread may be changing during a cycle is in here, so a forked child constructs it anew. For the
// coordinator.
class MarkingEngine {
 public:
  struct Environment {
    Heap& heap;
    Roots& roots;
    ReferenceProcessor& references;
    WorkerPool& workers;
    StatisticsRecorder& statistics;
    os::Userfaultfd& userfaultfd;
  };
  struct Settings {
    Marker::Settings marking;
    Duration pause_goal = 1ms;
    bool records_timeline = false;
    CycleObserver* observer = nullptr;
  };

  // What the strategies measure in one cycle.
  struct Progress {
    unsigned pause_count = 0;
    bool was_concurrent = false;
    Duration fixed_cost{};            // Of the last pause.
    std::optional<Duration> tracing;  // Up to the end of the first concurrent pass.
    // If what awaits its finalizer counted as live, each cycle would allow more garbage.
    std::optional<std::size_t> marked_before_finalizers;
    std::size_t snapshot_marked_bytes = 0;
    Duration snapshot_marking{};
    Duration snapshot_faulting{};
  };

  MarkingEngine(const Environment& environment, const Settings& settings);

  // Finishes the last sweep, and for a full cycle clears the marks.
  [[nodiscard]] Status prepare(CycleKind kind);

  // Stops the world, and lists the roots. scan_roots() follows unless the pause is ended.
  [[nodiscard]] Status begin_pause(Address own_stack, bool only_unfrozen = false);
  [[nodiscard]] Status scan_roots(Address own_stack);
  // Marks until no work is left. False if `deadline` came first.
  bool drain(Instant deadline);
  // Mark termination, after scan_roots(): drains, and then traces the ambiguous pointers. Reference
  // processing lies between stale words, which can keep a weak reference, and relative pointers,
  // which cannot. False if `deadline` came first; it can be called again.
  [[nodiscard]] std::expected<bool, AbortReason> terminate(Instant deadline,
                                                           bool processes_references);

  // In a snapshot, which has no other threads: opens its own files, and scans the frozen roots.
  [[nodiscard]] Status enter_snapshot();

  [[nodiscard]] std::size_t get_marked_bytes() const {
    return marker.marked_bytes() + progress.snapshot_marked_bytes;
  }
  void notify(SyncPoint point) const;

  Heap& heap() { return environment_.heap; }
  Roots& roots() { return environment_.roots; }
  ReferenceProcessor& references() { return environment_.references; }
  [[nodiscard]] Duration pause_goal() const { return settings_.pause_goal; }

  Timeline timeline;
  Marker marker;
  DirtyPageTracker dirty_page_tracker;
  RememberedSet remembered_set;
  RootMarker root_marker;
  AmbiguousTracer ambiguous_tracer;
  MarkAssist assist;
  Pause pause;
  Progress progress;

 private:
  bool process_references();

  const Environment environment_;
  const Settings& settings_;
  bool is_in_snapshot_ = false;
};

}  // namespace gcm

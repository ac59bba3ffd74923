#include "gc/incremental_update_marking.hpp"

#include <algorithm>

namespace gcm {
namespace {

// After this many final pauses that ran out of time, the next one finishes regardless.
constexpr unsigned kMaxPauseAttempts = 6;

// Likewise after this many concurrent passes that failed to shrink.
constexpr unsigned kMaxStagnantPasses = 4;

// A pause that was slow to begin because it was preempted does not earn unlimited marking time.
constexpr int kMaxGoalsToMark = 256;

// Roughly what reading the program's mappings manages.
constexpr std::size_t kRootBytesPerMillisecond = 3 * kMiB;

}  // namespace

std::expected<MarkingStrategy::Outcome, AbortReason> IncrementalUpdateMarking::mark_reachable() {
  if (plan_.starts_in_pause && engine_.progress.pause_count == 0) {
    const auto is_finished = try_final_pause(true, true);
    if (!is_finished) return std::unexpected(is_finished.error());
    if (*is_finished) return Outcome::kMarked;
    if (coordinator_.hand_off != nullptr && coordinator_.hand_off(coordinator_.context)) {
      return Outcome::kHandedOff;
    }
  }
  return mark_until_pause_finishes(true).transform([] { return Outcome::kMarked; });
}

// The program may move a pointer out of a hidden block before that is scanned, so tracing the
// quarantine beside it needs a final pause of its own.
std::expected<bool, AbortReason> IncrementalUpdateMarking::mark_quarantined(
    Quarantine& quarantine) {
  const bool has_traced = trace_quarantine(engine_, quarantine);
  if (engine_.pause.is_active()) return has_traced ? engine_.terminate(kNever, false) : true;
  // References need a pause in which to drop their entries for garbage.
  if (!has_traced && !quarantine.has_freed_unmarked_block() && !engine_.references().in_use()) {
    return true;
  }
  return mark_until_pause_finishes(false).transform([] { return true; });
}

Status IncrementalUpdateMarking::mark_until_pause_finishes(bool processes_references) {
  stagnant_pass_count_ = 0;
  for (unsigned attempt = 1;; ++attempt) {
    engine_.ambiguous_tracer.resume([this] { return engine_.drain(kNever); });
    if (const Status status = run_concurrent_passes(); !status) return status;
    const auto is_finished =
        try_final_pause(attempt < kMaxPauseAttempts && stagnant_pass_count_ < kMaxStagnantPasses,
                        processes_references);
    if (!is_finished) return std::unexpected(is_finished.error());
    if (*is_finished) return {};
    if (attempt > 1) engine_.assist.tighten();
  }
}

Status IncrementalUpdateMarking::run_concurrent_passes() {
  Duration shortest = Duration::max();
  while (stagnant_pass_count_ < kMaxStagnantPasses && engine_.dirty_page_tracker.start()) {
    const Instant began = os::now();
    if (const Status status = run_concurrent_pass(); !status) return status;
    const Duration length = os::now() - began;
    if (length < engine_.pause_goal()) break;
    if (length > shortest / 2) engine_.assist.tighten();
    if (length > shortest - (shortest / 8)) ++stagnant_pass_count_;
    shortest = std::min(shortest, length);
  }
  return {};
}

Status IncrementalUpdateMarking::run_concurrent_pass() {
  engine_.progress.was_concurrent = true;
  {
    const Timeline::Phase phase(engine_.timeline, "write-protect and scan roots");
    if (const Status status = engine_.root_marker.write_protect_and_scan(); !status) return status;
  }
  const Timeline::Phase phase(engine_.timeline, "mark");
  const auto drain = [this] { return engine_.drain(kNever); };
  drain();
  // Now that more is marked, this settles references that the pause would have to look at.
  if (engine_.references().in_use()) drain();
  AmbiguousTracer& tracer = engine_.ambiguous_tracer;
  if (!tracer.is_limited(AmbiguousTracer::Source::kWords)) {
    tracer.trace_stale_words(drain);
    // What only relative pointers reach has to be unmarked when references are processed.
    if (!engine_.references().in_use()) tracer.trace_relative_pointers(drain);
  }
  if (!engine_.progress.tracing) engine_.progress.tracing = engine_.marker.time_spent();
  engine_.notify(SyncPoint::kMarkedConcurrently);
  return {};
}

std::expected<bool, AbortReason> IncrementalUpdateMarking::try_final_pause(
    bool may_resume, bool processes_references) {
  const auto resume = [&] {
    const bool can_resume = may_resume && engine_.dirty_page_tracker.start();
    if (can_resume) engine_.pause.end();
    return can_resume;
  };
  const Duration goal = engine_.pause_goal();
  if (const Status status = engine_.begin_pause(coordinator_.own_stack); !status) {
    return std::unexpected(status.error());
  }
  const auto reading = 1ms * engine_.roots().mappings.trackable_bytes() / kRootBytesPerMillisecond;
  if (!engine_.root_marker.has_marks() && reading > goal && resume()) return false;
  if (const Status status = engine_.scan_roots(coordinator_.own_stack); !status) {
    return std::unexpected(status.error());
  }
  // Marking gets at least as long as the pause took to begin, which another would repeat. A
  // first pause gets more: going on concurrently costs several times as much, and stalls as long.
  const Duration budget = engine_.progress.was_concurrent ? goal : 2 * goal;
  const Duration fixed_cost = engine_.progress.fixed_cost;
  const Instant deadline =
      os::now() + std::max(budget - fixed_cost, std::min(fixed_cost, kMaxGoalsToMark * goal));
  const auto is_finished = engine_.terminate(deadline, processes_references);
  if (!is_finished || *is_finished || resume()) return is_finished;
  return engine_.terminate(kNever, processes_references);
}

}  // namespace gcm

#include "gc/marking_engine.hpp"

#include "base/check.hpp"

namespace gcm {

MarkingEngine::MarkingEngine(const Environment& environment, const Settings& settings)
    : timeline(settings.records_timeline),
      marker(environment.heap, environment.roots.memory, environment.roots.protected_ranges,
             settings.marking),
      dirty_page_tracker(environment.heap, environment.roots.memory, environment.userfaultfd),
      remembered_set(environment.heap, dirty_page_tracker),
      root_marker(environment.heap, environment.roots, marker, dirty_page_tracker, remembered_set,
                  settings.observer),
      ambiguous_tracer(environment.heap, environment.roots.protected_ranges, marker),
      assist(environment.heap, marker, settings.pause_goal),
      pause(environment.roots.world, environment.workers, timeline, environment.statistics),
      environment_(environment),
      settings_(settings) {}

Status MarkingEngine::prepare(CycleKind kind) {
  const bool is_full = kind == CycleKind::kFull;
  heap().sweeper().finish();
  progress = {};
  marker.reset(is_full);
  root_marker.begin_cycle(!is_full);
  ambiguous_tracer.begin_cycle(is_full);
  if (is_full) {
    heap().sweeper().clear_marks();
    roots().mappings.forget();
    references().on_marks_cleared();
  }
  return roots().open_files();
}

Status MarkingEngine::begin_pause(Address own_stack, bool only_unfrozen) {
  ++progress.pause_count;
  return pause.begin().and_then(
      [&] { return root_marker.enumerate_in_pause(own_stack, only_unfrozen); });
}

Status MarkingEngine::scan_roots(Address own_stack) {
  references().on_pause_begin();
  const Status status = root_marker.scan_in_pause(own_stack);
  progress.fixed_cost = os::now() - pause.began();
  return status;
}

bool MarkingEngine::drain(Instant deadline) {
  // A visitor for each batch, since one covers only the heap that there was when it was created.
  const auto mark = [this](std::span<const Address> words) {
    MarkingVisitor visitor(marker);
    for (const Address word : words) visitor.mark(word);
  };
  WorkerPool& workers = environment_.workers;
  const auto call_for_help = [&] {
    if (is_in_snapshot_) return;
    workers.wake(pause.is_active() ? workers.stopped_helpers() : workers.concurrent_helpers());
  };
  do {
    if (!references().take_unmarked_roots(deadline, mark) || !marker.drain(deadline, call_for_help))
      return false;
  } while (pause.is_active() && references().run_mark_callbacks(mark));
  return true;
}

std::expected<bool, AbortReason> MarkingEngine::terminate(Instant deadline,
                                                          bool processes_references) {
  GCM_DCHECK(pause.is_active());
  const auto drain_in_time = [&] { return drain(deadline); };
  const auto check_marks = [this]() -> Status {
    const Address block = marker.unreadable_block();
    if (block == 0) return {};
    return make_abort({.code = AbortCode::kProtectedBlockUnreadable, .address = block});
  };
  if (!ambiguous_tracer.resume(drain_in_time) || !drain_in_time() ||
      !ambiguous_tracer.trace_stale_words(drain_in_time)) {
    return false;
  }
  if (processes_references && references().in_use()) {
    if (const Status status = check_marks(); !status) return std::unexpected(status.error());
    if (process_references() && !drain_in_time()) return false;
  }
  root_marker.defer_biased_pointers();
  // Blocks that either has reached may hold more for the other.
  for (std::size_t marked_before = SIZE_MAX; marked_before != marker.marked_bytes();) {
    if (!ambiguous_tracer.trace_relative_pointers(drain_in_time)) return false;
    marked_before = marker.marked_bytes();
    if (!ambiguous_tracer.trace_stale_words(drain_in_time)) return false;
  }
  return check_marks().transform([] { return true; });
}

// Returns whether there is more to mark.
bool MarkingEngine::process_references() {
  const std::size_t reachable_bytes = marker.marked_bytes();
  references().clear_weak_references();
  bool has_ordered = false;
  {
    MarkingVisitor visitor(marker);
    references().for_each_word_of_unmarked_ordered([&](std::uint64_t word) {
      has_ordered = true;
      visitor.mark(word);
    });
  }
  if (has_ordered) drain(kNever);
  if (!references().enqueue_unmarked_finalizers()) return false;
  if (!progress.marked_before_finalizers) progress.marked_before_finalizers = reachable_bytes;
  return true;
}

Status MarkingEngine::enter_snapshot() {
  is_in_snapshot_ = true;
  roots().close_files();
  roots().reset_after_fork();
  return roots().open_files().and_then([this] { return root_marker.scan_private_mappings(); });
}

void MarkingEngine::notify(SyncPoint point) const {
  if (settings_.observer != nullptr) settings_.observer->on_sync_point(point);
}

}  // namespace gcm

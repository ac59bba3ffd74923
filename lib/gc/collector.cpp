#include "gc/collector.hpp"

#include <memory>

#include "base/check.hpp"
#include "gc/incremental_update_marking.hpp"
#include "gc/snapshot_marking.hpp"
#include "gc/stop_the_world_marking.hpp"
#include "platform/linux/seccomp.hpp"

namespace gcm {
namespace {

// The quarantine classifies blocks outside the pause if that takes longer than a second pause, or
// than this many pause goals.
constexpr int kMaxPauseGoalsToClassify = 8;
constexpr std::size_t kClassifiedBytesPerMillisecond = 16 * kMiB;

}  // namespace

Collector::Collector(Heap& heap, os::Userfaultfd& userfaultfd, const Settings& settings)
    : heap_(heap),
      userfaultfd_(userfaultfd),
      settings_(settings),
      engine_settings_{settings.marking, settings.pacing.pause, settings.records_timeline,
                       settings.observer},
      roots_(heap, userfaultfd),
      references_(heap),
      quarantine_(heap, {settings.pacing.reserve, settings.pacing.expects_garbage}),
      workers_(settings.workers, CycleScheduler::run_worker, &scheduler_),
      engine_(get_environment(), engine_settings_),
      compactor_(heap, references_),
      scheduler_(*this, true),
      pacer_(settings.pacing) {
  engine_settings_.marking.records_misses = settings.verify;
  if (!settings.pacing.concurrent) engine_.dirty_page_tracker.stop("concurrent=0");
  scheduler_.set_limit(settings.pacing.limit);
  scheduler_.schedule_next_cycle();
}

Collector::~Collector() {
  run_locked([this](Address) { workers_.retire_all(); });
}

MarkingEngine::Environment Collector::get_environment() {
  return {heap_, roots_, references_, workers_, statistics_, userfaultfd_};
}

CyclePlan Collector::get_plan(std::optional<CycleKind> requested_kind) {
  const bool can_track_writes = engine_.dirty_page_tracker.disabled_reason() == nullptr;
  return pacer_.get_plan({.can_track_writes = can_track_writes,
                          .can_snapshot = !can_track_writes && settings_.pacing.concurrent &&
                                          SnapshotMarking::is_possible(engine_),
                          .is_compacting = compactor_.has_work(),
                          .allocated_bytes = heap_.allocated_bytes(),
                          .untrackable_root_bytes = scheduler_.untrackable_root_bytes(),
                          .requested_kind = requested_kind});
}

std::optional<CycleResult> Collector::run_cycle(const CyclePlan& plan,
                                                const Coordinator& coordinator) {
  GCM_DCHECK(lock_.is_locked());
  Verifier verifier(heap_, roots_, references_, engine_.marker);
  StopTheWorldMarking stop_the_world(engine_, coordinator.own_stack);
  IncrementalUpdateMarking incremental_update(engine_, plan, coordinator);
  SnapshotMarking snapshot(engine_, quarantine_, settings_.verify ? &verifier : nullptr,
                           coordinator.own_stack);
  MarkingStrategy& strategy = *std::array<MarkingStrategy*, 3>{
      &stop_the_world, &incremental_update, &snapshot}[std::to_underlying(plan.strategy)];
  CycleResult result{.kind = plan.kind, .strategy = plan.strategy};

  if (phase_ == Phase::kIdle) begin_cycle(plan);

  if (phase_ == Phase::kPrepare) {
    const Timeline::Phase phase(engine_.timeline, "prepare");
    heap_.sweeper().finish();
    // Space that allocation has not refilled since the last sweep is fragmentation.
    if (plan.kind == CycleKind::kFull) compactor_.plan(settings_.pacing.stress);
    result.status = engine_.prepare(plan.kind);
    phase_ = Phase::kMark;
  }

  if (result.status) {
    const auto outcome = strategy.mark_reachable();
    if (outcome == MarkingStrategy::Outcome::kHandedOff) return std::nullopt;
    if (!outcome) result.status = std::unexpected(outcome.error());
  }

  if (result.status && engine_.pause.is_active()) {
    if (compactor_.has_work()) compactor_.evacuate(engine_.pause.began(), settings_.pacing.pause);
    if (settings_.verify) verifier.verify_heap();
    if (settings_.verify && !engine_.ambiguous_tracer.has_truncated()) {
      verifier.collect_roots();
      verifier.verify_marks();
    }
    finish_final_pause(plan, result);
  }

  phase_ = Phase::kQuarantine;
  const auto sweeps = result.status.and_then([&] { return run_quarantine(strategy, result); });
  if (!sweeps) result.status = std::unexpected(sweeps.error());
  if (result.status && !reclaims()) result.status = make_abort({AbortCode::kReclaimingDisabled});

  // The sweep itself is lazy.
  if (result.status && engine_.pause.is_active()) references_.drop_links_in_garbage();
  result.status && *sweeps ? heap_.sweeper().unblock() : heap_.sweeper().cancel();
  quarantine_.set_marks_are_final(false);
  heap_.page_map().set_fast_free_enabled(true);
  engine_.pause.end();
  end_cycle(result);
  return result;
}

void Collector::begin_cycle(const CyclePlan& plan) {
  references_.on_cycle_begin();
  pacer_.invalidate_marks();
  engine_.assist.begin(plan);
  phase_ = Phase::kPrepare;
}

void Collector::finish_final_pause(const CyclePlan& plan, CycleResult& result) {
  RememberedSet& remembered_set = engine_.remembered_set;
  if (plan.strategy == Strategy::kSnapshot) result.strategy = Strategy::kStopTheWorld;
  result.is_heap_write_protected = engine_.progress.was_concurrent;
  if (plan.prepares_minor && engine_.dirty_page_tracker.start()) {
    if (!engine_.root_marker.has_listed_dirty_pages()) remembered_set.update();
    remembered_set.write_protect_old_spans(plan.kind == CycleKind::kFull,
                                           engine_.marker.marked_bytes());
    result.is_heap_write_protected = true;
  }
  quarantine_.begin_cycle();
  heap_.sweeper().begin(plan.kind == CycleKind::kFull ? Sweeper::Scope::kAllSpans
                                                      : Sweeper::Scope::kYoungSpans);
}

// Returns whether the sweep may go ahead.
std::expected<bool, AbortReason> Collector::run_quarantine(MarkingStrategy& strategy,
                                                           CycleResult& result) {
  const MarkingEngine::Progress& progress = engine_.progress;
  result.allocated_bytes = heap_.allocated_bytes();
  result.marked_bytes = engine_.get_marked_bytes();
  if (result.kind == CycleKind::kFull) {
    result.marked_bytes = progress.marked_before_finalizers.value_or(result.marked_bytes);
  }
  result.tracing =
      progress.tracing.value_or(engine_.marker.time_spent() + progress.snapshot_marking);
  result.growth_while_marking = engine_.assist.get_growth();
  if (!quarantine_.is_enabled()) return true;

  const Duration longest_in_pause =
      std::min<Duration>(progress.fixed_cost, kMaxPauseGoalsToClassify * settings_.pacing.pause);
  if (strategy.allows_concurrent_quarantine() &&
      Duration(1ms) * result.allocated_bytes / kClassifiedBytesPerMillisecond > longest_in_pause) {
    heap_.page_map().set_fast_free_enabled(false);
    quarantine_.set_marks_are_final(true);
    engine_.assist.relax();
    engine_.pause.end();
    engine_.notify(SyncPoint::kBeforeQuarantine);
  }
  const Timeline::Phase phase(engine_.timeline, "quarantine");
  const Instant began = os::now();
  const Quarantine::Verdict verdict = quarantine_.classify(result.kind == CycleKind::kFull);
  result.other_cost = os::now() - began;
  result.marked_bytes += verdict.released_old_bytes;
  if (verdict.cancels_sweep) return false;
  const std::size_t marked_before = engine_.get_marked_bytes();
  const auto is_complete = strategy.mark_quarantined(quarantine_);
  if (!is_complete || !*is_complete || quarantine_.has_new_exemption())
    return is_complete.transform([](bool) { return false; });
  quarantine_.count_released_blocks(engine_.get_marked_bytes() - marked_before);
  return true;
}

void Collector::end_cycle(CycleResult& result) {
  const MarkingEngine::Progress& progress = engine_.progress;
  const Statistics statistics = statistics_.get();
  const Baseline before =
      std::exchange(baseline_, {.net_growth = heap_.net_growth(),
                                .freed_bytes = heap_.freed_bytes(),
                                .stalls = statistics.pauses.total + statistics.assists.total});
  result.was_concurrent = progress.was_concurrent;
  result.growth = std::max<std::ptrdiff_t>(baseline_.net_growth - before.net_growth, 0);
  result.has_freed = engine_.root_marker.has_seen_frees() ||
                     baseline_.freed_bytes - before.freed_bytes > result.growth / 16;
  result.interval = baseline_.time - before.time;
  result.stalls = baseline_.stalls - before.stalls;
  result.marking = engine_.marker.time_spent() + progress.snapshot_marking;
  result.has_pending_leak_site = quarantine_.has_pending_site();
  result.quarantined_bytes = quarantine_.quarantined_bytes();
  result.fixed_cost = progress.fixed_cost;
  result.other_cost += engine_.dirty_page_tracker.take_protection_time();
  result.faulting = engine_.dirty_page_tracker.take_faulting_time() + progress.snapshot_faulting;
  result.blocked_thread_count = engine_.assist.blocked_thread_count();
  result.marker_count = workers_.are_running() ? workers_.stopped_helpers() + 1 : 1;

  phase_ = Phase::kIdle;
  if (!result.status) {
    engine_.marker.reset(false);
    compactor_.drop_plan();
  } else if (result.kind == CycleKind::kFull) {
    engine_.ambiguous_tracer.end_full_cycle();
  }
  pacer_.update(result);
  statistics_.add_cycle(result);
  scheduler_.schedule_next_cycle();
  engine_.assist.end();
  references_.on_cycle_end(result.status.has_value());
  if (references_.finalizer_ready_count() != 0 && scheduler_.may_start_threads()) {
    if (const auto notify = finalizer_callback_.load()) notify();
  }
  scheduler_.check_for_warnings(result);
  if (result.status) engine_.notify(SyncPoint::kSweepUnblocked);
}

bool Collector::run_locked(FunctionRef<void(Address)> action, bool waits) {
  const auto run_and_release = [action](Address own_stack) {
    action(own_stack);
    return CollectorLock::Disposition::kRelease;
  };
  return lock_.run(run_and_release, waits);
}

bool Collector::collect(CycleKind kind, std::optional<SiteTag> exhausted_site) {
  bool is_completed = false;
  if (!reclaims()) return false;
  run_locked([&](Address own_stack) {
    quarantine_.set_exhausted_site(exhausted_site);
    is_completed = is_enabled() && scheduler_.run_whole_cycle(kind, own_stack);
    quarantine_.set_exhausted_site(std::nullopt);
  });
  return is_completed;
}

bool Collector::compact() {
  if (!collect()) return false;
  run_locked([this](Address) {
    heap_.sweeper().finish();
    compactor_.drop_plan();
    compactor_.plan(true);
  });
  while (compactor_.has_work()) {
    if (!collect(CycleKind::kMinor)) return false;
  }
  return true;
}

bool Collector::for_each_unreachable(FunctionRef<void(Range)> visit, bool decodes) {
  bool is_complete = false;
  run_locked([&](Address own_stack) {
    Marker::Settings& marking = engine_settings_.marking;
    const Marker::Settings original = marking;
    marking.decodes_encodings &= decodes;
    marking.follows_offsets &= decodes;
    marking.follows_biased_pointers &= decodes;
    pacer_.invalidate_marks();
    is_complete = engine_.prepare(CycleKind::kFull) &&
                  StopTheWorldMarking(engine_, own_stack, false).mark_reachable();
    if (is_complete) heap_.for_each_unmarked_block(visit);
    engine_.pause.end();
    engine_.marker.reset(false);
    marking = original;
    scheduler_.schedule_next_cycle();
  });
  return is_complete;
}

// Whoever takes the lock after this sees the count.
void Collector::disable_and_wait() {
  disable();
  if (lock_.is_locked()) run_locked([](Address) {});
}

void Collector::stop_reclaiming(const char* reason) {
  const char* expected = nullptr;
  disabled_reason_.compare_exchange_strong(expected, reason);
}

void Collector::enter_libgc_mode() {
  run_locked([this](Address) {
    heap_.sweeper().finish();
    heap_.lock_all();
    heap_.spans().make_malloc_uncollectable();
    heap_.unlock_all();
    quarantine_.disable();
    Marker::Settings& marking = engine_settings_.marking;
    marking.decodes_encodings = marking.follows_offsets = false;
    marking.follows_biased_pointers = marking.follows_stale_words = false;
    pacer_.expect_garbage();
    scheduler_.schedule_next_cycle();
  });
}

void Collector::set_min_heap_size(std::size_t bytes) {
  run_locked([&](Address) {
    pacer_.set_min_heap_size(bytes);
    scheduler_.schedule_next_cycle();
  });
}

void Collector::disable_dirty_tracking(const char* reason) {
  roots_.mappings.unregister_mappings(true);
  engine_.dirty_page_tracker.stop(reason);
  scheduler_.schedule_next_cycle();
}

Statistics Collector::statistics() {
  Statistics now = statistics_.get();
  now.allocated_bytes = heap_.allocated_bytes();
  now.reclaimed_bytes = heap_.reclaimed_bytes();
  now.quarantined_bytes = quarantine_.quarantined_bytes();
  now.moved_bytes = compactor_.moved_bytes();
  now.heap_bytes = heap_.pages().used_bytes() + heap_.pages().pooled_bytes();
  if (now.snapshot_cycles != 0) now.why_not_concurrent = nullptr;
  if (!reclaims()) now.why_not_reclaiming = disabled_reason_;
  return now;
}

void Collector::warn(HeapWarning warning) {
  if (settings_.on_heap_warning != nullptr) settings_.on_heap_warning(warning, statistics());
}

void Collector::lock_for_fork() {
  references_.lock().lock();
  roots_.kernel_roots.lock().lock();
  quarantine_.lock().lock();
  statistics_.lock().lock();
}

void Collector::unlock_after_fork() {
  statistics_.lock().unlock();
  quarantine_.lock().unlock();
  roots_.kernel_roots.lock().unlock();
  references_.lock().unlock();
}

void Collector::reset_after_fork(bool may_start_threads) {
  if (os::confined) return;
  const bool has_been_used = lock_.has_been_used();
  lock_.reset_after_fork(os::process_id());
  may_start_threads &= scheduler_.may_start_threads();
  // A shell forks often, and should not copy pages for a collector that has never run.
  if (!has_been_used && may_start_threads) return;

  // The inherited descriptors still act on the parent.
  const char* tracking_disabled_reason = engine_.dirty_page_tracker.disabled_reason();
  roots_.close_files();
  engine_.dirty_page_tracker.stop(tracking_disabled_reason);
  roots_.reset_after_fork();
  workers_.reset_after_fork();
  heap_.sweeper().cancel();
  heap_.page_map().set_fast_free_enabled(true);
  quarantine_.reset_after_fork();
  // Threads that no longer exist may have been anywhere in these, so they are not even destroyed.
  std::construct_at(&engine_, get_environment(), engine_settings_);
  std::construct_at(&compactor_, heap_, references_);
  std::construct_at(&scheduler_, *this, may_start_threads);
  engine_.dirty_page_tracker.stop(tracking_disabled_reason);
  engine_.assist.end();
  statistics_.update([](Statistics& kept) { kept = {.limit_bytes = kept.limit_bytes}; });
  phase_ = Phase::kIdle;
  pacer_.invalidate_marks();
  // Collecting at once would copy the pages of a child that may be about to exec.
  baseline_ = {.net_growth = heap_.net_growth(), .freed_bytes = heap_.freed_bytes()};
  scheduler_.schedule_next_cycle();
}

}  // namespace gcm

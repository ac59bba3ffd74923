#include "gc/cycle_scheduler.hpp"

#include "gc/collector.hpp"
#include "platform/linux/resources.hpp"

namespace gcm {
namespace {

// A smaller process keeps the threads that it has.
constexpr std::size_t kMinHeapForWorkers = 24 * kMiB;

// How far past its trigger the heap may grow while another thread holds the collector lock.
constexpr std::ptrdiff_t kMaxGrowthWhileLocked = 16 * kMiB;

// The heap has to grow by this much, and to double, between two warnings that it is not collected.
constexpr std::size_t kMinGrowthForWarning = 64 * kMiB;
constexpr unsigned kMinAbortsForWarning = 4;

// How soon a process ends after its last own thread has, if the main one left first.
constexpr Duration kLastThreadCheckInterval = 100ms;
constexpr Duration kRetryInterval = 50ms;
// Time left to the program between compacting cycles, as a multiple of their length.
constexpr int kIntervalPerCompactingCycle = 2;

// Longer than one step of marking or sweeping takes, with a late wake-up on top.
constexpr Duration kIdleMargin = 250us;

// The rest of a memory limit is for all that is not allocated blocks.
constexpr std::size_t get_heap_share(std::size_t limit) { return limit / 100 * 85; }

}  // namespace

void CycleScheduler::before_growth(std::size_t bytes) {
  Heap& heap = collector_.heap_;
  MarkAssist& assist = collector_.engine_.assist;
  if (assist.is_marking()) {
    if (this_thread.is_in_collector || this_thread.suspend_deferral_depth != 0 ||
        !assist.is_behind())
      return;
    const Timeline::Phase phase(collector_.timeline(), "assist");
    const Instant began = os::now();
    assist.assist(bytes);
    collector_.statistics_.update([&](Statistics& all) { all.assists.add(os::now() - began); });
  } else if (const auto excess = heap.net_growth() - trigger_.load(std::memory_order_relaxed);
             excess >= 0) {
    // Whoever holds the lock may be waiting for a processor that allocating threads take up.
    if (excess > kMaxGrowthWhileLocked) collector_.lock_.wait_until_unlocked(os::now() + 100ms);
    start_due_cycle(true);
  } else if (collector_.workers_.are_running()) {
    wake_scavenger();
  } else if (heap.pages().used_bytes() + heap.pages().pooled_bytes() >= kMinHeapForWorkers &&
             !is_worker_refused_ && collector_.disable_count_ == 0) {
    // A heap that grows without a cycle still needs its scavenger.
    collector_.try_run_locked([this](Address) {
      if (collector_.disable_count_ != 0) return;
      is_worker_refused_ = !may_start_threads_ || !collector_.workers_.start_first();
    });
  }
}

void CycleScheduler::after_taking_pages() {
  if (collector_.heap_.pages().claim_growth() && collector_.workers_.are_running()) {
    collector_.workers_.wake_first();
  }
}

void CycleScheduler::start_cycle() { start_due_cycle(false); }

void CycleScheduler::start_due_cycle(bool is_triggered) {
  if (is_triggered && !collector_.reclaims()) {
    const std::size_t allocated = collector_.heap_.allocated_bytes();
    trigger_ = collector_.heap_.net_growth() + std::max(allocated, kMinGrowthForWarning);
    if (allocated >= kMinGrowthForWarning) collector_.warn(HeapWarning::kGrowingUncollected);
  }
  if (!collector_.is_enabled()) return;
  Task task = Task::kNone;
  const auto start = [&](Address own_stack) {
    if (is_triggered) {
      untrackable_root_bytes_ = collector_.roots_.mappings.estimate_untrackable_bytes();
      schedule_next_cycle();
    }
    const bool is_due = !is_triggered || collector_.heap_.net_growth() >= trigger_;
    if (is_due && collector_.is_enabled()) task = run_first_part(own_stack);
    return task == Task::kNone ? CollectorLock::Disposition::kRelease
                               : CollectorLock::Disposition::kKeepForWorker;
  };
  collector_.lock_.run(start, false, [&] {
    task_ = task;
    collector_.workers_.wake_first();
  });
}

// Returns what is left for the first worker.
CycleScheduler::Task CycleScheduler::run_first_part(Address own_stack) {
  running_plan_ = next_plan_;
  prepare_to_collect(running_plan_);
  if (!running_plan_.starts_in_pause && start_workers()) {
    collector_.begin_cycle(running_plan_);
    return Task::kRunCycle;
  }
  const auto hand_off = [](void* self) {
    return static_cast<CycleScheduler*>(self)->start_workers();
  };
  if (!collector_.run_cycle(running_plan_, {own_stack, hand_off, this})) return Task::kRunCycle;
  // A small heap is swept by the thread that refills it, in whose cache it is.
  if (collector_.workers_.are_running() && running_plan_.kind == CycleKind::kFull &&
      collector_.heap_.allocated_bytes() > kMinHeapForWorkers) {
    return Task::kFinishCycle;
  }
  unprotect_unless_minor_follows();
  return Task::kNone;
}

bool CycleScheduler::run_whole_cycle(CycleKind kind, Address own_stack) {
  const CyclePlan plan = collector_.get_plan(kind);
  prepare_to_collect(plan);
  const bool is_completed = collector_.run_cycle(plan, {own_stack})->status.has_value();
  unprotect_unless_minor_follows();
  collector_.heap_.sweeper().finish();
  return is_completed;
}

void CycleScheduler::prepare_to_collect(const CyclePlan& plan) {
  if (!std::exchange(has_read_cgroup_, true) && collector_.settings_.limit_from_cgroup) {
    set_limit(os::memory_limit().value_or(0));
  }
  // No thread can be started in a pause.
  if (plan.kind == CycleKind::kFull && collector_.heap_.allocated_bytes() > kMinHeapForWorkers) {
    start_workers();
  }
}

void CycleScheduler::set_limit(std::size_t limit) {
  collector_.pacer_.set_limit(get_heap_share(limit));
  collector_.statistics_.update([limit](Statistics& all) { all.limit_bytes = limit; });
}

void CycleScheduler::schedule_next_cycle() {
  next_plan_ = collector_.get_plan();
  trigger_ = collector_.baseline_.net_growth + static_cast<std::ptrdiff_t>(next_plan_.trigger);
  collector_.statistics_.update([this](Statistics& all) {
    all.live_bytes = collector_.pacer_.live_bytes();
    all.why_not_concurrent = collector_.engine_.dirty_page_tracker.disabled_reason();
  });
}

void CycleScheduler::check_for_warnings(const CycleResult& result) {
  consecutive_aborts_ = result.status ? 0 : consecutive_aborts_ + 1;
  const Statistics statistics = collector_.statistics();
  if (consecutive_aborts_ >= kMinAbortsForWarning && result.growth >= HeapSizer::kMinBudget) {
    collector_.warn(HeapWarning::kGrowingUncollected);
  }
  const std::size_t kept = result.status ? statistics.live_bytes + statistics.quarantined_bytes
                                         : statistics.allocated_bytes;
  if (statistics.limit_bytes != 0 && kept > statistics.limit_bytes) {
    collector_.warn(HeapWarning::kLimitExceeded);
  }
}

// Until the next cycle protects them again, writes need not fault.
void CycleScheduler::unprotect_unless_minor_follows() {
  DirtyPageTracker& dirty_page_tracker = collector_.engine_.dirty_page_tracker;
  if (next_plan_.kind == CycleKind::kMinor || !dirty_page_tracker.has_protected_pages()) return;
  const Timeline::Phase phase(collector_.timeline(), "unprotect");
  dirty_page_tracker.unprotect_all();
  collector_.roots_.mappings.unregister_mappings(false);
}

// A cycle that is half due is better started now than in the middle of the program's work.
bool CycleScheduler::is_worth_starting(Duration available) {
  bool is_worthwhile = false;
  collector_.try_run_locked([&](Address) {
    const bool runs_here = next_plan_.strategy == Strategy::kStopTheWorld || is_worker_refused_;
    const Duration needed = (3 * collector_.settings_.pacing.pause) +
                            (runs_here ? 2 * next_plan_.expected_marking : 0ns);
    is_worthwhile =
        collector_.is_enabled() && available > needed &&
        std::cmp_less_equal(trigger_ - collector_.heap_.net_growth(), next_plan_.trigger / 2);
  });
  return is_worthwhile;
}

bool CycleScheduler::work_until(Instant deadline) {
  const Instant last_step = deadline - kIdleMargin;
  for (bool has_started = false; os::now() < last_step;) {
    if (collector_.engine_.assist.is_marking()) {
      collector_.engine_.marker.help(last_step);
      os::sleep_until(std::min(last_step, os::now() + 50us));
    } else if (!collector_.heap_.sweeper().sweep_some()) {
      if (std::exchange(has_started, true) || !is_worth_starting(last_step - os::now()))
        return false;
      start_cycle();
    }
  }
  return true;
}

bool CycleScheduler::start_workers() {
  const bool are_started = may_start_threads_ && collector_.workers_.start_all();
  is_worker_refused_ = !are_started;
  return are_started;
}

void CycleScheduler::wake_scavenger() {
  if (is_scavenger_asleep_.load(std::memory_order_relaxed) &&
      std::abs(collector_.heap_.net_growth() - growth_at_last_epoch_) >=
          Scavenger::kMinNotableChange &&
      is_scavenger_asleep_.exchange(false)) {
    collector_.workers_.wake_first();
  }
}

void CycleScheduler::note_main_thread_exit() {
  has_main_thread_exited_ = true;
  collector_.workers_.wake_first();
}

Instant CycleScheduler::run_worker(void* scheduler, unsigned index) {
  auto& self = *static_cast<CycleScheduler*>(scheduler);
  Collector& collector = self.collector_;
  this_thread.is_in_collector = true;
  if (index == 0) self.run_task();
  if (collector.engine_.marker.is_draining()) {
    const Timeline::Phase phase(collector.timeline(), "help to mark");
    collector.engine_.marker.help(kNever);
  }
  Instant due = kNever;
  if (index == 0) {
    if (collector.workers_.stopped_helpers() != 0) collector.heap_.pages().prefault_ahead();
    due = self.run_background_tasks();
    if (self.has_main_thread_exited_) due = std::min(due, self.retire_if_alone());
  }
  // The last thread of a process runs its exit handlers.
  this_thread.is_in_collector = false;
  return due;
}

void CycleScheduler::run_task() {
  const Task task = task_.exchange(Task::kNone);
  if (task == Task::kNone) return;
  if (task == Task::kRunCycle) collector_.run_cycle(running_plan_, {});
  unprotect_unless_minor_follows();
  collector_.lock_.unlock();
  const Timeline::Phase phase(collector_.timeline(), "sweep");
  sweep_until_next_task();
}

void CycleScheduler::sweep_until_next_task() {
  while (task_ == Task::kNone && collector_.heap_.sweeper().sweep_some()) {
  }
}

Instant CycleScheduler::run_background_tasks() {
  // Purging can take a while, and a cycle may be waiting for this thread.
  if (collector_.lock_.is_locked() || collector_.disable_count_ != 0) {
    return os::now() + kRetryInterval;
  }
  Heap& heap = collector_.heap_;
  sweep_until_next_task();
  const Statistics statistics = collector_.statistics_.get();
  const std::size_t full_cycles = statistics.full_cycles + statistics.aborted_cycles;
  if (std::exchange(full_cycles_seen_, full_cycles) != full_cycles) {
    periodic_policy_.note_full_cycle(os::now(), heap.net_growth());
  }
  is_scavenger_asleep_ = false;
  heap.scavenger().purge_stranded_blocks();
  const Instant epoch_end = os::now() >= heap.scavenger().epoch_end()
                                ? end_decay_epoch(false)
                                : heap.scavenger().epoch_end();
  if (!collector_.reclaims()) return epoch_end;
  if (collector_.compactor_.has_work()) return continue_compacting();

  const Instant cycle_due = periodic_policy_.get_due_time(heap.net_growth());
  if (cycle_due > os::now()) return std::min(epoch_end, cycle_due);
  // Only a cycle can show that movable blocks have become sparse.
  if (periodic_policy_.is_worthwhile() || heap.spans().has_had_movable_spans()) {
    return run_periodic_cycle();
  }
  return heap.scavenger().epoch_end();
}

// Returns when the scavenger next has work.
Instant CycleScheduler::end_decay_epoch(bool purges_pool) {
  const Timeline::Phase phase(collector_.timeline(), "purge");
  Heap& heap = collector_.heap_;
  const Instant now = os::now();
  const std::ptrdiff_t growth =
      heap.net_growth() - growth_at_last_epoch_.exchange(heap.net_growth());
  const Duration cpu_time = os::cpu_time_of_other_threads();
  const Duration busy = cpu_time - std::exchange(cpu_time_at_last_epoch_, cpu_time);
  if (const Instant planned_end = heap.scavenger().epoch_end(); planned_end != Instant()) {
    const bool is_idle = busy < (now - planned_end + Scavenger::kEpochLength) / 4;
    periodic_policy_.note_epoch(now, {growth, heap.allocated_bytes(), is_idle});
  }
  is_scavenger_asleep_ = !heap.scavenger().end_epoch(growth, purges_pool);
  return is_scavenger_asleep_ ? kNever : heap.scavenger().epoch_end();
}

Instant CycleScheduler::run_periodic_cycle() {
  if (!collector_.lock_.try_lock()) return os::now() + kRetryInterval;
  Heap& heap = collector_.heap_;
  const std::size_t before = heap.allocated_bytes();
  const Instant began = os::now();
  // As for a triggered cycle, shared mappings have to be paid for by the heap.
  const bool is_affordable = collector_.roots_.mappings.estimate_untrackable_bytes() <= 2 * before;
  if (is_affordable && collector_.is_enabled() && run_whole_cycle(CycleKind::kFull, 0)) {
    collector_.compactor_.plan(false);
  }
  const Statistics statistics = collector_.statistics_.get();
  full_cycles_seen_ = statistics.full_cycles + statistics.aborted_cycles;
  periodic_policy_.note_full_cycle(os::now(), heap.net_growth());
  periodic_policy_.note_periodic_cycle(os::now(), os::now() - began,
                                       before - std::min(before, heap.allocated_bytes()));
  collector_.lock_.unlock();
  if (!collector_.compactor_.has_work() && heap.allocated_bytes() < before / 2)
    end_decay_epoch(true);
  return os::now();
}

Instant CycleScheduler::continue_compacting() {
  if (!collector_.lock_.try_lock()) return os::now() + collector_.settings_.pacing.pause;
  const Instant began = os::now();
  if (collector_.is_enabled()) run_whole_cycle(CycleKind::kMinor, 0);
  collector_.lock_.unlock();
  if (!collector_.compactor_.has_work()) return end_decay_epoch(true);
  return os::now() + (kIntervalPerCompactingCycle * (os::now() - began));
}

Instant CycleScheduler::retire_if_alone() {
  if (collector_.lock_.try_lock()) {
    os::ThreadList& threads = collector_.roots_.threads;
    const std::size_t count = threads.open() ? threads.get_count().value_or(0) : 0;
    // The main thread stays listed.
    if (count <= collector_.workers_.threads().size() + 1) collector_.workers_.retire_from_within();
    collector_.lock_.unlock();
  }
  return os::now() + kLastThreadCheckInterval;
}

}  // namespace gcm

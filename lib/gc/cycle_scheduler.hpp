#pragma once

#include <atomic>

#include "gc/policy/periodic_cycle_policy.hpp"

namespace gcm {

class Collector;

// Starts cycles when the pacer's trigger or a timer says so, and runs the workers' background
// tasks. A short cycle runs on the thread whose allocation made it due, whose caches are warm; a
// longer one is handed to the first worker, together with the collector lock.
class CycleScheduler {
 public:
  CycleScheduler(Collector& collector, bool may_start_threads)
      : collector_(collector), may_start_threads_(may_start_threads) {}

  // Any thread that holds no Mutex.

  // Before the heap grows by about `bytes`: starts a cycle if one is due, or assists one that lags.
  void before_growth(std::size_t bytes);
  void after_shrinking() { wake_scavenger(); }
  void after_taking_pages();
  // Starts a cycle unless one is running, and need not wait for it.
  void start_cycle();
  // Marks, sweeps or starts a cycle early. Returns by `deadline`, and whether work may be left.
  bool work_until(Instant deadline);
  // Workers must not keep the process alive once the program's own threads have ended.
  void note_main_thread_exit();

  // With the collector lock held.

  // Also sweeps. False if it was aborted.
  bool run_whole_cycle(CycleKind kind, Address own_stack);
  void schedule_next_cycle();
  void check_for_warnings(const CycleResult& result);
  // `limit` is on all memory; zero for none.
  void set_limit(std::size_t limit);
  [[nodiscard]] bool may_start_threads() const { return may_start_threads_; }
  [[nodiscard]] std::size_t untrackable_root_bytes() const { return untrackable_root_bytes_; }

  // The workers' task function.
  static Instant run_worker(void* scheduler, unsigned index);

 private:
  enum class Task : std::uint8_t { kNone, kRunCycle, kFinishCycle };

  void start_due_cycle(bool is_triggered);
  Task run_first_part(Address own_stack);
  void prepare_to_collect(const CyclePlan& plan);
  void unprotect_unless_minor_follows();
  bool is_worth_starting(Duration available);
  bool start_workers();
  void wake_scavenger();

  // For the first worker.
  void run_task();
  void sweep_until_next_task();
  Instant run_background_tasks();
  Instant end_decay_epoch(bool purges_pool);
  Instant run_periodic_cycle();
  Instant continue_compacting();
  Instant retire_if_alone();

  Collector& collector_;
  const bool may_start_threads_;

  // Guarded by the collector lock.
  CyclePlan next_plan_;
  CyclePlan running_plan_;
  std::size_t untrackable_root_bytes_ = 0;
  unsigned consecutive_aborts_ = 0;
  bool has_read_cgroup_ = false;

  std::atomic<std::ptrdiff_t> trigger_ = 0;  // Net growth at which the next cycle starts.
  std::atomic<Task> task_ = Task::kNone;
  std::atomic<bool> is_worker_refused_ = false;
  std::atomic<bool> has_main_thread_exited_ = false;
  std::atomic<bool> is_scavenger_asleep_ = false;
  std::atomic<std::ptrdiff_t> growth_at_last_epoch_ = 0;

  // For the first worker.
  PeriodicCyclePolicy periodic_policy_;
  std::size_t full_cycles_seen_ = 0;
  Duration cpu_time_at_last_epoch_{};
};

}  // namespace gcm

#pragma once

#include <atomic>
#include <optional>

#include "gc/collector_lock.hpp"
#include "gc/compactor.hpp"
#include "gc/cycle_scheduler.hpp"
#include "gc/marking_strategy.hpp"
#include "gc/policy/pacer.hpp"
#include "gc/verifier.hpp"

namespace gcm {

// Owns the components of the collector, and runs cycles. CycleScheduler decides when, and on which
// thread. Unless stated, calls are for any thread that holds no Mutex.
class Collector {
 public:
  struct Settings {
    Pacer::Settings pacing{};
    Marker::Settings marking{};
    unsigned workers = 0;
    bool verify = false;
    bool records_timeline = false;
    bool limit_from_cgroup = false;
    // Called outside any pause, each time that the condition is seen.
    void (*on_heap_warning)(HeapWarning, const Statistics&) = nullptr;
    CycleObserver* observer = nullptr;
  };

  enum class Phase : std::uint8_t { kIdle, kPrepare, kMark, kQuarantine };

  Collector(Heap& heap, os::Userfaultfd& userfaultfd, const Settings& settings);
  ~Collector();
  Collector(const Collector&) = delete;
  Collector& operator=(const Collector&) = delete;

  // Runs a whole cycle and its sweep. False if it was aborted or cycles are disabled.
  bool collect(CycleKind kind = CycleKind::kFull, std::optional<SiteTag> exhausted_site = {});
  // Runs a full cycle, then as many as it takes to compact.
  bool compact();
  // Visits, in address order and with the world stopped, the blocks that a full cycle would find
  // unreachable. It reclaims none, and works while cycles are disabled. Without `decodes`, only
  // plain pointers count. False if a root cannot be seen.
  bool for_each_unreachable(FunctionRef<void(Range)> visit, bool decodes = false);

  // Runs `action` between cycles, as CollectorLock::run() does.
  bool run_locked(FunctionRef<void(Address own_stack)> action) { return run_locked(action, true); }
  bool try_run_locked(FunctionRef<void(Address)> action) { return run_locked(action, false); }

  // Between these no cycle starts and no worker. They nest.
  void disable() { ++disable_count_; }
  void enable() { --disable_count_; }
  // Also waits for the end of a cycle in progress.
  void disable_and_wait();
  // For good. A cycle in progress reclaims nothing either.
  void stop_reclaiming(const char* reason);
  [[nodiscard]] bool reclaims() const { return disabled_reason_ == nullptr; }
  [[nodiscard]] bool is_enabled() const { return disable_count_ == 0 && reclaims(); }

  // From now on blocks from malloc are never reclaimed, and only plain pointers count.
  void enter_libgc_mode();
  void set_min_heap_size(std::size_t bytes);
  // `notify` is called after each cycle that leaves finalizers ready, where it may start a thread.
  void set_finalizer_callback(void (*notify)()) { finalizer_callback_ = notify; }

  [[nodiscard]] Statistics statistics();
  CycleScheduler& scheduler() { return scheduler_; }
  Quarantine& quarantine() { return quarantine_; }
  Timeline& timeline() { return engine_.timeline; }
  Roots& roots() { return roots_; }
  ReferenceProcessor& references() { return references_; }

  // With the collector lock held.

  WorkerPool& workers() { return workers_; }
  void disable_dirty_tracking(const char* reason);
  // Empty if the coordinator has handed the cycle off, in which case a worker calls this again.
  std::optional<CycleResult> run_cycle(const CyclePlan& plan, const Coordinator& coordinator);

  // Around a fork. These locks are taken before the heap's.
  void lock_for_fork();
  void unlock_after_fork();
  // The child has no worker and no cycle in progress, and its next cycle is full.
  void reset_after_fork(bool may_start_threads);

 private:
  friend class CycleScheduler;

  bool run_locked(FunctionRef<void(Address)> action, bool waits);
  [[nodiscard]] MarkingEngine::Environment get_environment();
  [[nodiscard]] CyclePlan get_plan(std::optional<CycleKind> requested_kind = std::nullopt);

  void begin_cycle(const CyclePlan& plan);
  void finish_final_pause(const CyclePlan& plan, CycleResult& result);
  std::expected<bool, AbortReason> run_quarantine(MarkingStrategy& strategy, CycleResult& result);
  void end_cycle(CycleResult& result);
  void warn(HeapWarning warning);

  Heap& heap_;
  os::Userfaultfd& userfaultfd_;
  const Settings settings_;
  MarkingEngine::Settings engine_settings_;
  CollectorLock lock_;
  StatisticsRecorder statistics_;
  Roots roots_;
  ReferenceProcessor references_;
  Quarantine quarantine_;
  WorkerPool workers_;
  MarkingEngine engine_;
  Compactor compactor_;
  CycleScheduler scheduler_;

  std::atomic<const char*> disabled_reason_ = nullptr;
  std::atomic<unsigned> disable_count_ = 0;
  std::atomic<void (*)()> finalizer_callback_ = nullptr;

  // Guarded by the collector lock.
  Pacer pacer_;
  Phase phase_ = Phase::kIdle;
  // As the last cycle ended.
  struct Baseline {
    Instant time = os::now();
    std::ptrdiff_t net_growth = 0;
    std::size_t freed_bytes = 0;
    Duration stalls{};
  } baseline_;
};

}  // namespace gcm

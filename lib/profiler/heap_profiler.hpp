#pragma once

#include <optional>

#include "platform/linux/snapshot_process.hpp"
#include "profiler/heap_trace.hpp"
#include "profiler/hiding_detector.hpp"
#include "profiler/process_reporter.hpp"
#include "profiler/recording_observer.hpp"
#include "profiler/root_scan.hpp"
#include "profiler/sampling_observer.hpp"
#include "profiler/sanitizer_state.hpp"
#include "profiler/watch_mode.hpp"

namespace gcm::leaks {

// Owns the allocation records of a process and sends reports to the gcmalloc command. It exists
// only if the option `watch` is set. Any thread.
class HeapProfiler {
 public:
  struct Settings {
    WatchMode mode = WatchMode::kNone;
    std::uint32_t report_to = 0;  // The socket that receives the exit report; 0 for none.
    bool allows_fast_path = true;
    bool runs_libc_freeres = false;
  };

  HeapProfiler(const Settings& settings, Heap& heap, Collector& collector);

  // Call once libc is initialised, and before the program starts threads.
  void start();

  AllocationObserver* observer();
  // Null unless the mode needs one.
  HidingDetector* detector() { return detector_ ? &*detector_ : nullptr; }

  StackRecorder& recorder() { return recorder_; }
  SanitizerState& sanitizer() { return sanitizer_; }
  [[nodiscard]] const ProcessReporter& process() const { return process_; }
  [[nodiscard]] bool finds_leaks() const { return settings_.mode == WatchMode::kLeaks; }

  // `bytes` are about to be allocated or freed.
  void count_traffic(std::size_t bytes) {
    if (detector_ && detector_->is_due_after(bytes)) [[unlikely]] {
      inspect_for_hiding();
    }
  }

  // Call last in exit.
  void free_runtime_blocks();
  // Call before exit, _exit or exec.
  void send_exit_report();
  // For signal handlers. False if the thread was interrupted inside the allocator or the collector
  // or, without `may_wait`, if another thread holds the collector lock.
  bool try_send_exit_report(const ucontext_t& interrupted, bool may_wait);
  // For a request. With `socket_number` 0, it only reaps the child that made the last report.
  bool try_send_report(const ServerAddress& server, const ucontext_t& interrupted);

  // For LeakSanitizer's interface; finds_leaks() has to be true.
  void ignore_block(const void* pointer);
  // Whether there is a leak that no suppression or baseline covers. With `is_final` this is the
  // process's report, and none follows at exit.
  bool check_leaks_now(bool is_final);

  // Call outside the heap's locks.
  void before_fork();
  void after_fork(bool in_child);

 private:
  using Inspector = FunctionRef<void(HeapTrace&)>;

  void detect_foreign_malloc();
  void query_sanitizer();
  void inspect_for_hiding();

  // Within Collector::run_locked().
  void send_report(const ServerAddress& server, const LiveFrames& own);
  // Why no report can be made; empty if one can.
  Vector<char> find_obstacle();
  std::expected<LeakReport, AbortReason> create_report(const LiveFrames& own);
  std::expected<LeakReport, AbortReason> find_leaks(const LiveFrames& own);
  LeakReport classify_blocks(HeapTrace& trace);
  // False if the process has to make the report itself.
  bool try_report_from_child(const ServerAddress& server, const LiveFrames& own);
  // False while the child runs. Needs no lock.
  bool try_reap_child();
  Status record_encodings(Address own_stack);
  // Calls `inspect` with the world stopped and the roots added to a trace.
  Status with_roots_scanned(const LiveFrames& own, Inspector inspect);
  Vector<char> encode(const LeakReport& report);

  const Settings settings_;
  Heap& heap_;
  Collector& collector_;
  StackRecorder recorder_;
  std::optional<RecordingObserver> recording_;
  std::optional<HidingDetector> detector_;
  std::optional<SamplingObserver> sampling_;
  SanitizerState sanitizer_;
  ProcessReporter process_;

  std::atomic<std::optional<os::SnapshotProcess>> reporting_child_;
  Vector<char> foreign_malloc_module_;  // Set if malloc does not lead to this heap.
  // Set after a fork from several threads: blocks that only the other threads referenced are not
  // leaks of the child.
  std::optional<StackId> first_stack_after_threaded_fork_;
};

}  // namespace gcm::leaks

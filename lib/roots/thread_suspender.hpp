#pragma once

#include <sys/types.h>

#include <span>

#include "base/function_ref.hpp"
#include "base/range.hpp"
#include "base/status.hpp"
#include "platform/linux/thread_list.hpp"

namespace gcm {

// Suspends and resumes the process's other threads. A suspended thread has saved its registers on
// its stack or its alternate signal stack, where the scan of mappings and of the heap finds them.
// Idle threads (platform/x86_64/idle_state.hpp) are suspended without a signal.
//
// One thread at a time, in the whole process.
class ThreadSuspender {
 public:
  explicit ThreadSuspender(os::ThreadList& threads) : threads_(threads) {}

  // `exempt` threads run only the collector's code, and stay alive meanwhile. On failure no thread
  // is left suspended.
  [[nodiscard]] Status stop(std::span<const pid_t> exempt);
  void resume();

  // With the world stopped. `stack_pointer` is the lowest live address of the thread's stack.
  void for_each_stopped(FunctionRef<void(pid_t thread, Address stack_pointer)> visit) const;
  // With the world stopped. Visits the addresses in `heap` that no scan finds: those of the saved
  // registers, since a stack may be a block that nothing points to, and sums of registers.
  void for_each_register_root(Range heap, FunctionRef<void(Address)> visit) const;
  // With the world stopped. `registers` holds the thread's general registers, or is empty.
  void for_each_register_file(
      FunctionRef<void(Address stack_pointer, Range registers)> visit) const;
  // The number of threads that the last stop() suspended without a signal.
  [[nodiscard]] std::size_t idle_thread_count() const { return idle_thread_count_; }

  // For GCM_DCHECK: true between a successful stop() and resume().
  [[nodiscard]] static bool is_world_stopped();

  // Any thread. No thread is idle during `action`.
  static void run_without_idle_threads(FunctionRef<void()> action);

  // In a forked child, where no thread is suspended.
  static void reset_after_fork();

 private:
  Status suspend_all(std::span<const pid_t> exempt, bool skips_idle_threads);
  Status suspend_unlisted_threads(std::span<const pid_t> exempt, bool& has_found_any);
  Status wait_for_acknowledgements();
  [[nodiscard]] bool accounts_for_every_thread(std::span<const pid_t> exempt, pid_t self) const;

  os::ThreadList& threads_;
  std::size_t idle_thread_count_ = 0;
};

class [[nodiscard]] StopTheWorldScope {
 public:
  StopTheWorldScope(ThreadSuspender& world, std::span<const pid_t> exempt)
      : world_(world), outcome_(world.stop(exempt)) {}
  ~StopTheWorldScope() {
    if (outcome_) world_.resume();
  }
  StopTheWorldScope(const StopTheWorldScope&) = delete;
  StopTheWorldScope& operator=(const StopTheWorldScope&) = delete;

  [[nodiscard]] const Status& outcome() const { return outcome_; }

 private:
  ThreadSuspender& world_;
  Status outcome_;
};

}  // namespace gcm

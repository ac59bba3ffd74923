// All thread-local state of the library, in one initial-exec TLS object.
#pragma once

#include <array>
#include <atomic>
#include <chrono>
#include <csignal>
#include <cstdint>
#include <ctime>
#include <optional>

#include "base/range.hpp"

namespace gcm {

struct ThreadCache;
namespace os {
struct SignalStack;
}
namespace leaks {
class RecentStacks;
}

// Has no blocks and no capacity, so every fast path that reads it falls through to the slow path.
extern constinit ThreadCache empty_thread_cache;

// Identifies one suspend request to one thread. Never zero.
using SuspendToken = std::uint64_t;

// What the suspend handler records about the timed wait that it has interrupted.
struct WaitState {
  bool is_wrapped = false;  // An os::TimedWait is open, so `start_time` is exact.
  std::chrono::steady_clock::time_point start_time;
  std::optional<std::chrono::nanoseconds> timeout;  // As the program gave it.
  timespec remaining_time{};

  // Without a wrapper, a call is the same one if the thread has slept just once since it resumed,
  // and for less than the timeout.
  std::chrono::steady_clock::time_point resume_time;
  long long site = 0;
  long sleep_count_at_resume = 0;
};

// Of os::complete_transfer(). Each handler of the program resets it.
enum class TransferPhase : std::uint8_t { kNone, kFirstCall, kContinuation };

struct ThreadState {
  // `cache`, or `empty_thread_cache` while every call has to take the slow path.
  ThreadCache* fast_path_cache = &empty_thread_cache;
  // Null before the first allocation, and once `is_exiting` is set.
  ThreadCache* cache = nullptr;

  // The heap profiler's cache; null until the thread records a stack.
  leaks::RecentStacks* recent_stacks = nullptr;
  // Calls of __lsan_disable less those of __lsan_enable.
  unsigned leak_check_disable_depth = 0;

  // Shared with the thread's own signal handlers only.
  volatile SuspendToken pending_suspend_token = 0;
  volatile unsigned suspend_deferral_depth = 0;
  volatile unsigned suspend_signal_count = 0;
  // The program's signals that are blocked until `suspend_deferral_depth` is zero.
  std::atomic<std::uint64_t> deferred_signals = 0;
  volatile TransferPhase transfer_phase = TransferPhase::kNone;
  WaitState wait;
  std::atomic<std::uint32_t>* idle_state = nullptr;  // Null until the thread has been idle.
  std::array<Address, 2> segment_bases{};            // At the last suspension, as roots.

  // Unset in threads that libc or a raw clone has started.
  int thread_id = 0;
  os::SignalStack* signal_stack = nullptr;
  Range thread_stack;
  stack_t hidden_signal_stack{};  // The program's, while the kernel has `signal_stack`.
  bool has_used_signal_stack = false;
  volatile bool has_stale_signal_frame = false;

  const void* worker = nullptr;  // In a thread of a WorkerPool, its record.

  // Forks in progress that took no lock.
  unsigned unlocked_fork_depth = 0;
  bool holds_stream_list_lock = false;

  // The thread holds every Mutex for a fork, so libc may allocate without locking again.
  bool holds_fork_locks = false;
  // The thread runs collector code, so an allocation by libc must not start a cycle.
  bool is_in_collector = false;
  bool is_exiting = false;
  // libc is about to give the only pointer to a new block to the kernel.
  bool allocates_uncollectable = false;
  // An allocation by a signal handler must not re-enter StackRecorder.
  bool is_recording_stack = false;
  bool is_running_finalizers = false;
};

inline constinit thread_local ThreadState this_thread;

}  // namespace gcm

#pragma once

#include <pthread.h>
#include <sys/types.h>

#include <array>
#include <atomic>
#include <span>

#include "base/range.hpp"
#include "platform/linux/futex.hpp"

namespace gcm {

// The collector's threads, which block every signal that a program can use. The first coordinates
// background cycles; all of them mark.
//
// Starting and retiring them requires the collector lock.
class WorkerPool {
 public:
  static constexpr unsigned kMaxWorkers = 64;

  // Runs the due work, and returns the time of its next call unless the worker is woken earlier.
  using TaskFunction = Instant (*)(void* owner, unsigned index);

  // `thread_limit` counts all threads that mark in a pause; zero means one for each CPU.
  WorkerPool(unsigned thread_limit, TaskFunction task, void* owner)
      : thread_limit_(thread_limit), task_(task), owner_(owner) {}
  ~WorkerPool() { retire_all(); }
  WorkerPool(const WorkerPool&) = delete;
  WorkerPool& operator=(const WorkerPool&) = delete;

  // Outside a pause. True if at least the first one runs.
  bool start_first() { return start(std::min(get_thread_limit(), 1U)); }
  bool start_all() { return start(get_thread_limit()); }

  // Returns once the kernel no longer counts them among the process's threads.
  void retire_all();

  // For the first worker: the same, but it ends itself when its task returns.
  void retire_from_within();

  void reset_after_fork();

  [[nodiscard]] std::span<const pid_t> threads() const { return std::span(threads_).first(count_); }
  [[nodiscard]] unsigned stopped_helpers() { return get_thread_limit() - 1; }
  // Half of the processors are left to the program.
  [[nodiscard]] unsigned concurrent_helpers() { return std::max(get_thread_limit() / 2, 1U) - 1; }

  // Any thread.
  [[nodiscard]] bool are_running() const { return count_ != 0; }
  void wake_first() { wake_one(workers_[0]); }
  // Wakes `count` workers other than the caller.
  void wake(unsigned count);

 private:
  struct Worker {
    WorkerPool* pool = nullptr;
    unsigned index = 0;
    pthread_t handle{};
    os::FutexWord wake_count = 0;
    os::FutexWord thread = 0;
    std::atomic<bool> is_retiring = false;
    Address stack_end = 0;
  };

  unsigned get_thread_limit();
  bool start(unsigned count);
  void retire_down_to(unsigned count);
  static void wake_one(Worker& worker);
  static void* run_worker(void* argument);

  unsigned thread_limit_;
  const TaskFunction task_;
  void* const owner_;
  std::atomic<unsigned> count_ = 0;
  std::array<pid_t, kMaxWorkers> threads_{};
  std::array<Worker, kMaxWorkers> workers_{};
};

// A stack that is not scanned, so that what the collector leaves on it keeps no block alive.
// Zero if memory is exhausted.
Address map_collector_stack();

}  // namespace gcm

#pragma once

#include <pthread.h>

#include <atomic>
#include <cstddef>

#include "platform/linux/clock.hpp"
#include "platform/linux/futex.hpp"

namespace gcm {

// Runs the ready finalizers, one at a time, on its own thread or on the caller's. Any thread.
class FinalizerRunner {
 public:
  static FinalizerRunner& get() {
    static constinit FinalizerRunner instance;
    return instance;
  }

  // Before a finalizer is registered.
  void ensure_initialized() {
    if (!is_initialized_) [[unlikely]] {
      initialize();
    }
  }

  void set_thread_enabled(bool is_enabled);

  // Waits for a finalizer that runs on another thread. Returns how many it ran: within a finalizer,
  // none.
  std::size_t run_all();

  // Does nothing while the thread is enabled or a finalizer is running.
  void run_until(Instant deadline);

 private:
  void initialize();
  // Releases `run_lock_`, which the caller holds.
  std::size_t run_and_unlock(const auto& should_continue);
  void run_thread();
  void wake_thread();
  void reset_after_fork();

  // Held while a finalizer runs. Unlike a Mutex, it does not defer suspension.
  pthread_mutex_t run_lock_ = PTHREAD_MUTEX_INITIALIZER;
  std::atomic<bool> is_initialized_ = false;
  std::atomic<bool> is_thread_enabled_ = true;
  std::atomic<bool> is_thread_running_ = false;
  os::FutexWord wake_count_ = 0;
};

}  // namespace gcm

#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>

#include "base/suspend_deferral.hpp"

namespace gcm {

// A futex mutex that defers suspension while it is held. All-zero memory is an unlocked one. The
// slow paths are in platform/linux/mutex.cpp.
class Mutex {
 public:
  void lock() {
    if (this_thread.holds_fork_locks) [[unlikely]] {
      return;
    }
    defer_suspension();
    if (!try_acquire()) [[unlikely]] {
      acquire_slow_path();
    }
  }

  void unlock() {
    if (this_thread.holds_fork_locks) [[unlikely]] {
      return;
    }
    // Release pairs with the acquire in lock().
    if (state_.exchange(kUnlocked, std::memory_order_release) == kContended) wake_waiter();
    allow_suspension();
  }

  // For GCM_DCHECK: true if any thread holds it.
  [[nodiscard]] bool is_locked() const {
    return this_thread.holds_fork_locks || state_.load(std::memory_order_relaxed) != kUnlocked;
  }
  [[nodiscard]] bool has_waiters() const {
    return state_.load(std::memory_order_relaxed) == kContended;
  }
  // Sleeps briefly. A thread that locks in a loop would otherwise relock before a waiter wakes.
  static void yield_to_waiters();

 private:
  static constexpr std::uint32_t kUnlocked = 0;
  static constexpr std::uint32_t kLocked = 1;
  static constexpr std::uint32_t kContended = 2;

  bool try_acquire() {
    std::uint32_t expected = kUnlocked;
    return state_.compare_exchange_strong(expected, kLocked, std::memory_order_acquire);
  }
  void acquire_slow_path();
  void wake_waiter();

  std::atomic<std::uint32_t> state_ = kUnlocked;
};

using MutexLock = std::lock_guard<Mutex>;

}  // namespace gcm

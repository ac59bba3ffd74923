#include "base/mutex.hpp"

#include "platform/linux/futex.hpp"

namespace gcm {

void Mutex::acquire_slow_path() {
  // Most critical sections take a microsecond or two.
  const auto try_lock = [this] {
    return state_.load(std::memory_order_relaxed) == kUnlocked && try_acquire();
  };
  if (os::spin_until(try_lock, 10us)) return;
  while (state_.exchange(kContended, std::memory_order_acquire) != kUnlocked) {
    os::futex_wait(state_, kContended);
  }
}

void Mutex::wake_waiter() { os::futex_wake(state_, 1); }

void Mutex::yield_to_waiters() { os::sleep_until(os::now() + 100us); }

}  // namespace gcm

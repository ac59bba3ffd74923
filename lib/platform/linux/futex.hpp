#pragma once

#include <linux/futex.h>

#include <atomic>
#include <climits>
#include <cstdint>

#include "platform/linux/clock.hpp"
#include "platform/linux/syscall.hpp"

namespace gcm::os {

using FutexWord = std::atomic<std::uint32_t>;

// Sleeps while `word` holds `expected`, at most until `deadline`. May return early.
inline void futex_wait(const FutexWord& word, std::uint32_t expected, Instant deadline = kNever) {
  const timespec until = to_timespec(deadline.time_since_epoch());
  system_call(SYS_futex, &word, FUTEX_WAIT_BITSET_PRIVATE, expected,
              deadline == kNever ? nullptr : &until, nullptr, FUTEX_BITSET_MATCH_ANY);
}

inline void futex_wake(const FutexWord& word, int waiters = INT_MAX) {
  system_call(SYS_futex, &word, FUTEX_WAKE_PRIVATE, waiters);
}

inline void sleep_until(Instant deadline) { futex_wait(FutexWord{0}, 0, deadline); }

inline void relax_cpu() { __builtin_ia32_pause(); }
inline void yield_cpu() { system_call(SYS_sched_yield); }

// Spins until `done()` or for `timeout`. Waking a sleeper costs more than a short wait does.
template <typename Predicate>
bool spin_until(const Predicate& done, Duration timeout) {
  for (const Instant deadline = now() + timeout; !done(); relax_cpu()) {
    if (now() >= deadline) return false;
  }
  return true;
}

}  // namespace gcm::os

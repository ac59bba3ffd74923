// Invariant "no suspension under a lock": a thread that holds a lock which the collector needs
// acknowledges a suspend request only after it has released that lock.
#pragma once

#include <atomic>

#include "base/thread_state.hpp"

namespace gcm {

// Defined beside the signal handler, in platform/glibc/suspend_signal.cpp.
void acknowledge_deferred_suspension();
// The program's handlers are deferred likewise. Defined in platform/x86_64/program_handlers.cpp.
void deliver_deferred_signals();

inline void defer_suspension() {
  this_thread.suspend_deferral_depth = this_thread.suspend_deferral_depth + 1;
  std::atomic_signal_fence(std::memory_order_seq_cst);
}

inline void allow_suspension() {
  std::atomic_signal_fence(std::memory_order_seq_cst);
  const unsigned depth = this_thread.suspend_deferral_depth - 1;
  this_thread.suspend_deferral_depth = depth;
  std::atomic_signal_fence(std::memory_order_seq_cst);
  if (depth != 0) return;
  if (this_thread.pending_suspend_token != 0) [[unlikely]] {
    acknowledge_deferred_suspension();
  }
  if (this_thread.deferred_signals.load(std::memory_order_relaxed) != 0) [[unlikely]] {
    deliver_deferred_signals();
  }
}

class [[nodiscard]] SuspendDeferralScope {
 public:
  SuspendDeferralScope() { defer_suspension(); }
  ~SuspendDeferralScope() { allow_suspension(); }
  SuspendDeferralScope(const SuspendDeferralScope&) = delete;
  SuspendDeferralScope& operator=(const SuspendDeferralScope&) = delete;
};

}  // namespace gcm

// A thread that a pause found blocked in a system call can be left alone by later pauses. It goes
// on waiting inside gcm_resume_at_syscall, with its registers in the signal frame on its alternate
// stack. Both ways back into the program, the return of that call and the entry of a signal
// handler, pass through gcm_leave_idle_state, which waits for the end of a pause that counts on it.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>

#include "base/thread_state.hpp"
#include "platform/x86_64/context.hpp"

// A futex word that is odd while threads are to stay suspended.
extern "C" constinit std::atomic<std::uint32_t> gcm_suspend_epoch;

namespace gcm::os {

struct IdleState {
  static constexpr std::uint32_t kCanary = 0x6c64'69a7;

  // A handler that bypasses our stubs may have been uninstalled since. Its frame has overwritten
  // one of `canaries`.
  [[nodiscard, gnu::no_sanitize_thread]] bool has_received_signal() const {
    return *canaries[0] != kCanary || *canaries[1] != kCanary;
  }

  // Zero unless the thread is idle; otherwise the last odd epoch that counted it as suspended. The
  // thread resets it only if that is not the current epoch.
  std::atomic<std::uint32_t> epoch;
  // Where a signal frame would end, on the thread's stack and on its alternate stack.
  std::array<volatile std::uint32_t*, 2> canaries;
};

// No thread becomes idle while this is not zero.
inline constinit std::atomic<unsigned> idle_disable_count = 0;

// For the collector, after starting `epoch`. If true, the thread runs no code until that ends.
inline bool try_suspend_idle_thread(IdleState& state, std::uint32_t epoch) {
  std::uint32_t previous = state.epoch;
  return previous != 0 && state.epoch.compare_exchange_strong(previous, epoch);
}

// Every signal handler has to begin with this.
inline void leave_idle_state() {
  if (this_thread.idle_state != nullptr) gcm_leave_idle_state(this_thread.idle_state);
}

// `ended_epoch` is that of the pause from which the thread has just resumed.
inline bool try_enter_idle_state(IdleState& state, std::uint32_t ended_epoch) {
  this_thread.idle_state = &state.epoch;
  state.epoch = ended_epoch;
  if (idle_disable_count == 0) return true;
  leave_idle_state();
  return false;
}

}  // namespace gcm::os

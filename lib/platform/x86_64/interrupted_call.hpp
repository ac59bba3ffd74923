// Any signal with a handler makes poll, nanosleep, epoll_wait and similar calls fail with EINTR.
// This file hides the suspend signal from the program and leaves the program's own signals visible:
//
// - The suspend handler sets an interrupted call up to run again, for the remaining time.
// - The entry of the program's handlers undoes that when both signals interrupt the same call. The
//   two communicate through rcx and r11, which are dead around a syscall instruction.
#pragma once

#include <ucontext.h>

#include <cstdint>
#include <optional>

#include "platform/linux/clock.hpp"
#include "platform/x86_64/idle_state.hpp"

namespace gcm::os {

// For the suspend handler: construct it on entry and call resume() last.
class InterruptedCall {
 public:
  // Leaves the idle state.
  explicit InterruptedCall(ucontext_t& context);

  // With `idle_state`, the thread becomes idle if its call allows that; see try_enter_idle_state().
  // Does not return if the call has to be continued without sigreturn.
  void resume(IdleState* idle_state = nullptr, std::uint32_t ended_epoch = 0);

 private:
  void restart(long number);
  void shorten_timeout(long number);

  ucontext_t& context_;
  std::optional<long> number_;
  bool has_failed_ = false;  // The signal made call `number_` fail with EINTR.
  Instant start_time_;       // Of that call, as far as is known.
};

// The kernel does not report the remaining time of an interrupted epoll_wait, sigtimedwait or
// semtimedop. A wrapper around such a call records its start with one of these.
class [[nodiscard]] TimedWait {
 public:
  TimedWait();
  ~TimedWait();
  TimedWait(const TimedWait&) = delete;
  TimedWait& operator=(const TimedWait&) = delete;
};

// Before a handler of the program runs: makes `context` what it would be had no suspend signal
// come.
void prepare_context_for_program(ucontext_t& context, int signal);

}  // namespace gcm::os

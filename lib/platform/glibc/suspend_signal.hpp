// The signal that suspends a thread: number 33, which glibc keeps out of programs' reach for its
// own setuid broadcast. Our handler is installed in front of glibc's and forwards what is not ours.
#pragma once

#include <sys/types.h>
#include <ucontext.h>

#include <array>
#include <csignal>
#include <cstdint>

#include "base/function_ref.hpp"
#include "base/range.hpp"
#include "base/suspend_deferral.hpp"
#include "platform/x86_64/idle_state.hpp"

namespace gcm::os {

inline constexpr int kSuspendSignal = 33;
// pthread_cancel installs glibc's handler for this one.
inline constexpr int kCancelSignal = 32;

// Lies on the stack that holds every register of a suspended thread, below them.
struct SuspendedContext {
  // The lowest live address of the interrupted stack, which may be another one.
  Address stack_pointer;
  const mcontext_t* registers;  // Null if the thread was suspended within a call.
  Range general_registers;      // In the signal frame; empty if they are on the interrupted stack.
  stack_t alternate_stack;      // One from malloc may be known to the kernel alone.
  std::array<Address, 2> segment_bases;

  // A loop over two blocks, as in glibc's memcmp and strcmp, may hold one of them only as its
  // distance from the other. Visits the addresses that the thread could be about to form that way.
  void for_each_register_sum(FunctionRef<void(Address)> visit) const;
};

// The result of a suspension. With `state`, the thread may become idle.
struct IdlePermit {
  IdleState* state = nullptr;
  std::uint32_t ended_epoch = 0;
};

// Called on the thread to be suspended, with all signals blocked. Returns when it may resume.
using SuspendHandler = IdlePermit (*)(SuspendToken token, const SuspendedContext& context);
void set_suspend_handler(SuspendHandler handler);

// Called for a signal from sigqueue, with all signals blocked. The interrupted call continues.
using RequestHandler = void (*)(const siginfo_t& info, const ucontext_t& interrupted);
void set_request_handler(RequestHandler handler);

// Call before sending signals: glibc replaces our handler at the first pthread_create.
void install_suspend_signal();

enum class SignalDelivery : std::uint8_t { kSent, kThreadGone, kRefused };
// Token zero suspends nothing, and only ends the thread's idle state.
SignalDelivery send_suspend_signal(pid_t thread, SuspendToken token);

bool thread_exists(pid_t thread);

}  // namespace gcm::os

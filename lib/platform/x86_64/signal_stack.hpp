// A signal frame takes up to 4 KiB, more than a coroutine's stack may have left. So each thread has
// an alternate stack of ours unless the program installs a large enough one. The program does not
// see ours: sigaltstack reports its own, and its handlers run where they would without ours.
#pragma once

#include <ucontext.h>

#include <csignal>
#include <cstddef>

#include "base/mutex.hpp"
#include "base/range.hpp"

namespace gcm::os {

// In ordinary memory, which is scanned for roots. The stack lies below this header.
struct SignalStack {
  SignalStack* next_free;
  void* (*thread_routine)(void*);
  void* thread_argument;
  std::size_t thread_stack_size;
};

// Null if memory is exhausted. Any thread.
SignalStack* allocate_signal_stack();
void free_signal_stack(SignalStack* stack);
// Held across fork.
Mutex& get_signal_stack_lock();

// For the calling thread, whose own stack is about `thread_stack`.
void attach_signal_stack(SignalStack& stack, Range thread_stack);
// Also frees it.
void detach_signal_stack();

// The program's sigaltstack. Returns a negated errno on failure.
long change_signal_stack(const stack_t* stack, stack_t* previous);

// Whether the caller runs on the program's alternate stack while the kernel has ours.
bool is_on_hidden_signal_stack();

// Whether the frame that holds `context` is on an alternate stack and the interrupted code was not.
bool has_switched_to_signal_stack(const ucontext_t& context);

// Call last in a handler that is about to leave `context`'s frame for good.
void mark_signal_frame_stale(const ucontext_t& context);
// Zeroes such a frame on this thread's stack. The next signal would overwrite it, but a thread that
// collects gets none, and its old registers would keep garbage alive.
void clear_stale_signal_frame();

// What sigreturn would do for SS_AUTODISARM. Signals must stay blocked until the stack is left.
void restore_autodisarm_stack(const ucontext_t& context);

// Before a handler of the program runs on the signal frame at `frame`: copies that to where the
// program expects it, and returns the displacement.
std::ptrdiff_t prepare_stack_for_program(Address frame, ucontext_t& context);

}  // namespace gcm::os

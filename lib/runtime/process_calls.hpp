// The program's calls that a suspend signal can disturb, or that change the process. Any thread.
#pragma once

#include "runtime/program_calls.hpp"

namespace gcm {

// Just `call()` for any other system call.
long intercept_process_call(long number, const CallArguments& arguments, ProgramCall call);

using CloneRoutine = int (*)(void*);
// libc's clone. `clone` makes the call with another routine and argument.
int clone_process(CloneRoutine routine, void* argument, int flags,
                  FunctionRef<int(CloneRoutine, void*)> clone);

// pthread_cancel.
int cancel_thread(bool is_self, FunctionRef<int()> cancel);

}  // namespace gcm

// What the collector does around the program's system calls. Any thread.
#pragma once

#include <array>

#include "base/function_ref.hpp"

namespace gcm {

class Runtime;

// Makes the call; returns -1 and sets errno on failure.
using ProgramCall = FunctionRef<long()>;

// In the kernel's order.
using CallArguments = std::array<long, 6>;

// Makes system call `number` through `call`. libc's wrappers and syscall() both come through here.
long intercept_system_call(long number, const CallArguments& arguments, ProgramCall call);

// After setuid, chroot or setrlimit, a process may no longer be able to open its files under /proc.
void before_losing_access(Runtime& runtime);

// unshare and setns fail in a process with threads.
long call_without_workers(Runtime& runtime, ProgramCall call);

// Makes the call between cycles, after `before` and followed by `after`, which gets its result.
// Without either if the collector lock cannot be taken: in a vfork child, or a handler that
// interrupted the allocator.
long call_between_cycles(Runtime& runtime, FunctionRef<void()> before, ProgramCall call,
                         FunctionRef<void(long)> after);

}  // namespace gcm

// The program's calls that hand pointers to the kernel. Any thread.
#pragma once

#include <aio.h>

#include <csignal>

#include "runtime/program_calls.hpp"

namespace gcm {

// Makes `call`, and records in KernelRoots what system call `number` passes on.
long intercept_kernel_root_call(long number, const CallArguments& arguments, ProgramCall call);

// glibc makes the system calls for these three itself, later and on another thread.

// `event` may be null.
void before_notification_request(const sigevent* event);
void before_posix_aio_request(const aiocb* request, bool is_write);
// glibc copies the thread attributes into a block that only the kernel then points to.
long request_queue_notification(const sigevent* event, ProgramCall call);

}  // namespace gcm

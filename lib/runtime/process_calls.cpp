#include "runtime/process_calls.hpp"

#include <linux/sched.h>

#include <cerrno>

#include "platform/glibc/suspend_signal.hpp"
#include "platform/linux/kernel_sigaction.hpp"
#include "platform/linux/process_memory.hpp"
#include "platform/linux/seccomp.hpp"
#include "platform/linux/transfer.hpp"
#include "platform/x86_64/context.hpp"
#include "platform/x86_64/interrupted_call.hpp"
#include "platform/x86_64/signal_stack.hpp"
#include "profiler/fatal_signals.hpp"
#include "runtime/fork_coordinator.hpp"
#include "runtime/runtime.hpp"

namespace gcm {
namespace {

long convert_to_libc_result(long result) {
  if (result >= 0) return result;
  errno = static_cast<int>(-result);
  return -1;
}

// A child that shares the descriptors or has other TLS cannot have a collector of its own, and a
// parent that waits for the child must not hold the locks meanwhile.
bool is_plain_fork(std::uint64_t flags) {
  return (flags & (CLONE_VM | CLONE_FILES | CLONE_SETTLS | CLONE_VFORK)) == 0;
}

bool is_plain_clone3(const CallArguments& arguments) {
  const auto* request = pointer_to<const clone_args>(arguments[0]);
  return !os::confined && os::is_range_readable(Range::sized(arguments[0], CLONE_ARGS_SIZE_VER0)) &&
         is_plain_fork(request->flags) && request->stack == 0;
}

long fork_without_handlers(ProgramCall call) {
  const ForkCoordinator coordinator(Runtime::get(), ForkCoordinator::Kind::kWithoutHandlers);
  coordinator.prepare_fork();
  const long child = call();
  const int saved_errno = errno;
  coordinator.finish_fork(child == 0);
  errno = saved_errno;
  return child;
}

// Credentials belong to a thread. Workers would keep those that the program drops, and glibc aborts
// if a change that it broadcasts fails on some threads only. New workers inherit the new ones.
long change_credentials(ProgramCall call) {
  Runtime& runtime = Runtime::get();
  Collector& collector = runtime.collector();
  before_losing_access(runtime);
  // Not under the collector lock: other threads have to handle glibc's signal meanwhile.
  const bool is_disabled = collector.workers().are_running() && collector.run_locked([&](Address) {
    collector.workers().retire_all();
    collector.disable();
  });
  const long result = call();
  if (is_disabled) collector.enable();
  return result;
}

long change_kernel_action(const CallArguments& arguments, ProgramCall call) {
  long result = 0;
  if (arguments[1] == 0 || os::confined ||
      !os::is_range_readable(Range::sized(arguments[1], sizeof(os::KernelSigaction)))) {
    result = call();
  } else {
    os::KernelSigaction action = *pointer_to<os::KernelSigaction>(arguments[1]);
    action.handler = os::wrap_handler(action.handler);
    CallArguments wrapped = arguments;
    wrapped[1] = os::as_register(&action);
    result = convert_to_libc_result(gcm_restartable_syscall(SYS_rt_sigaction, wrapped.data()));
  }
  if (auto* previous = pointer_to<os::KernelSigaction>(arguments[2]);
      result == 0 && previous != nullptr)
    previous->handler = os::unwrap_handler(previous->handler);
  if (result == 0) {
    leaks::after_action_change(static_cast<int>(arguments[0]),
                               pointer_to<os::KernelSigaction>(arguments[2]));
  }
  return result;
}

}  // namespace

long intercept_process_call(long number, const CallArguments& arguments, ProgramCall call) {
  switch (number) {
    case SYS_epoll_wait:
    case SYS_epoll_pwait:
    case SYS_epoll_pwait2:
    case SYS_rt_sigtimedwait:
    case SYS_semtimedop:
    case SYS_io_getevents:
    case SYS_io_pgetevents: {
      const os::TimedWait wait;
      return call();
    }

    case SYS_rt_sigaction:
      return change_kernel_action(arguments, call);
    case SYS_sigaltstack:
      return convert_to_libc_result(os::change_signal_stack(pointer_to<const stack_t>(arguments[0]),
                                                            pointer_to<stack_t>(arguments[1])));

    case SYS_setuid:
    case SYS_setgid:
    case SYS_setreuid:
    case SYS_setregid:
    case SYS_setresuid:
    case SYS_setresgid:
    case SYS_setgroups:
    case SYS_capset:
      return change_credentials(call);

    case SYS_fork:
      return fork_without_handlers(call);
    case SYS_clone:
      return is_plain_fork(arguments[0]) && arguments[1] == 0 ? fork_without_handlers(call)
                                                              : call();
    case SYS_clone3:
      return is_plain_clone3(arguments) ? fork_without_handlers(call) : call();

    default:
      return os::complete_transfer(number, arguments, call);
  }
}

int clone_process(CloneRoutine routine, void* argument, int flags,
                  FunctionRef<int(CloneRoutine, void*)> clone) {
  if (routine == nullptr || !is_plain_fork(static_cast<unsigned>(flags)))
    return clone(routine, argument);
  struct ChildStart {
    CloneRoutine routine;
    void* argument;
  } start{.routine = routine, .argument = argument};
  const auto start_child = [](void* erased) {
    ForkCoordinator(Runtime::get(), ForkCoordinator::Kind::kWithoutHandlers).finish_fork(true);
    const auto& child = *static_cast<const ChildStart*>(erased);
    return child.routine(child.argument);
  };
  return static_cast<int>(fork_without_handlers([&] { return clone(start_child, &start); }));
}

int cancel_thread(bool is_self, FunctionRef<int()> cancel) {
  if (is_self || os::confined) return cancel();
  const auto installed = os::KernelSigaction::get_raw(os::kCancelSignal).handler;
  if (installed != os::unwrap_handler(installed)) return cancel();
  // The first call installs glibc's handler and signals the thread, before the handler has a stub.
  int result = 0;
  ThreadSuspender::run_without_idle_threads([&] {
    result = cancel();
    if (const auto action = os::KernelSigaction::get(os::kCancelSignal); action.runs_handler())
      action.install(os::kCancelSignal);
  });
  return result;
}

}  // namespace gcm

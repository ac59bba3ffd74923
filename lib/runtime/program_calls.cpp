#include "runtime/program_calls.hpp"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <sys/prctl.h>

#include <cerrno>
#include <optional>
#include <span>

#include "platform/linux/process_memory.hpp"
#include "platform/linux/seccomp.hpp"
#include "runtime/address_space_calls.hpp"
#include "runtime/kernel_calls.hpp"
#include "runtime/memory_calls.hpp"
#include "runtime/process_calls.hpp"
#include "runtime/request_handler.hpp"
#include "runtime/runtime.hpp"

namespace gcm {
namespace {

// Empty if the kernel would fail with EFAULT or EINVAL.
std::span<const sock_filter> get_filter(long address) {
  if (!os::is_range_readable(Range::sized(address, sizeof(sock_fprog)))) return {};
  const sock_fprog& program = *pointer_to<sock_fprog>(address);
  const std::span filter(program.filter, program.len);
  return os::is_range_readable(Range::sized(address_of(filter.data()), filter.size_bytes()))
             ? filter
             : std::span<sock_filter>();
}

// Nothing after `call` may make a system call that the filter could deny.
long install_seccomp_filter(bool is_strict, long program, ProgramCall call) {
  if (os::confined) return call();
  // Strict mode counts as the empty filter, which allows nothing.
  const auto filter = is_strict ? std::span<const sock_filter>() : get_filter(program);
  if (!is_strict && filter.empty()) return call();
  const bool allows_collecting = os::allows_collecting(filter);
  os::probe_seccomp_filter();
  Collector& collector = Runtime::get().collector();
  const bool is_disabled = collector.run_locked([&](Address) {
    // Those that start later inherit the filter.
    collector.workers().retire_all();
    if (!allows_collecting || !os::allows(filter, os::Feature::kUserfaultfd))
      collector.disable_dirty_tracking("a seccomp filter denies userfaultfd");
    collector.disable();
  });
  if (!allows_collecting || !os::allows(filter, os::Feature::kUnixSocket)) mark_process_confined();
  const long result = call();
  if (result >= 0) os::add_seccomp_filter(filter);
  if (result >= 0 && !allows_collecting) {
    collector.stop_reclaiming("a seccomp filter forbids system calls that collecting needs");
    os::confined = true;
  }
  if (is_disabled) collector.enable();
  return result;
}

long control_process(const CallArguments& arguments, ProgramCall call) {
  const auto option = static_cast<int>(arguments[0]);
  if (option == PR_SET_SECCOMP)
    return install_seccomp_filter(arguments[1] == SECCOMP_MODE_STRICT, arguments[2], call);
  if (option == PR_SET_DUMPABLE && arguments[1] == 0) before_losing_access(Runtime::get());
  return intercept_process_call(SYS_prctl, arguments, call);
}

long set_resource_limit(long resource, long limit, ProgramCall call) {
  if (static_cast<int>(resource) == RLIMIT_NOFILE && !os::confined &&
      os::is_range_readable(Range::sized(limit, sizeof(rlimit))) &&
      !os::has_descriptor_headroom(*pointer_to<rlimit>(limit))) {
    before_losing_access(Runtime::get());
  }
  const long result = call();
  if (result == 0 && limit != 0 &&
      (static_cast<int>(resource) == RLIMIT_AS || static_cast<int>(resource) == RLIMIT_DATA))
    release_address_space(Runtime::get());
  return result;
}

// `namespaces` is zero if it may be any.
long change_namespaces(int namespaces, ProgramCall call) {
  const long result = call_without_workers(Runtime::get(), call);
  // A child of ours would become the namespace's init, and end it by exiting.
  if (result == 0 && (namespaces == 0 || (namespaces & CLONE_NEWPID) != 0))
    os::forbid(os::Feature::kFork);
  return result;
}

}  // namespace

long intercept_system_call(long number, const CallArguments& arguments, ProgramCall call) {
  switch (number) {
    case SYS_chroot:
    case SYS_pivot_root:
      before_losing_access(Runtime::get());
      return call();
    case SYS_setrlimit:
      return set_resource_limit(arguments[0], arguments[1], call);
    case SYS_prlimit64:
      return set_resource_limit(arguments[1], arguments[2], call);
    case SYS_unshare:
      return change_namespaces(static_cast<int>(arguments[0]), call);
    case SYS_setns:
      return change_namespaces(static_cast<int>(arguments[1]), call);
    case SYS_prctl:
      return control_process(arguments, call);
    case SYS_seccomp:
      if (static_cast<unsigned>(arguments[0]) > SECCOMP_SET_MODE_FILTER) return call();
      return install_seccomp_filter(static_cast<unsigned>(arguments[0]) == SECCOMP_SET_MODE_STRICT,
                                    arguments[2], call);
    default:
      if (const auto result = intercept_memory_call(number, arguments, call)) return *result;
      return intercept_kernel_root_call(
          number, arguments, [&] { return intercept_process_call(number, arguments, call); });
  }
}

void before_losing_access(Runtime& runtime) {
  Collector& collector = runtime.collector();
  if (!collector.reclaims()) return;
  // If a cycle is running, they are open.
  collector.try_run_locked([&collector](Address) { std::ignore = collector.roots().open_files(); });
}

long call_without_workers(Runtime& runtime, ProgramCall call) {
  before_losing_access(runtime);
  return call_between_cycles(
      runtime, [&runtime] { runtime.collector().workers().retire_all(); }, call, [](long) {});
}

long call_between_cycles(Runtime& runtime, FunctionRef<void()> before, ProgramCall call,
                         FunctionRef<void(long)> after) {
  long result = 0;
  int error = 0;
  const bool has_run = runtime.collector().run_locked([&](Address) {
    before();
    result = call();
    error = errno;
    after(result);
  });
  if (!has_run) return call();
  if (result < 0) errno = error;
  return result;
}

}  // namespace gcm

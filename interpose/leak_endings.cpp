// The calls that end a program or start another. A profiled process reports before it ends, and
// tells the gcmalloc command which programs it starts.

#include <alloca.h>
#include <cxxabi.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <spawn.h>
#include <unistd.h>

#include <cerrno>
#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <tuple>

#include "export.hpp"
#include "next.hpp"
#include "platform/linux/kernel_sigaction.hpp"
#include "platform/linux/system_calls.hpp"
#include "profiler/fatal_signals.hpp"
#include "profiler/heap_profiler.hpp"
#include "profiler/own_code.hpp"
#include "runtime/exit_reports.hpp"
#include "runtime/request_handler.hpp"
#include "runtime/runtime.hpp"

using namespace gcm;

namespace {

using Arguments = char* const*;

int fail_with(long negated_error) {
  errno = static_cast<int>(-negated_error);
  return -1;
}

// libc's own are no more than this. They serve until the next library's have been looked up.
constinit void (*next_exit)(int) = [](int status) { os::sys::exit_group(status); };
constinit int (*next_execve)(const char*, Arguments, Arguments) =
    [](const char* path, Arguments arguments, Arguments environment) {
      return fail_with(os::sys::execve(path, arguments, environment));
    };

// After a dlopen, libc's symbols lead back here.
template <typename Function>
void resolve_next(const char* name, Function*& function) {
  void* found = dlsym(RTLD_NEXT, name);
  if (found != nullptr && !leaks::is_own_code(address_of(found))) {
    function = reinterpret_cast<Function*>(found);
  }
}

void send_exit_report() {
  if (leaks::HeapProfiler* profiler = Runtime::get().profiler()) profiler->send_exit_report();
}

bool try_report_before_signal(const ucontext_t& interrupted, bool may_wait) {
  Runtime& runtime = Runtime::get();
  leaks::HeapProfiler* profiler = runtime.profiler();
  if (profiler != nullptr && !profiler->try_send_exit_report(interrupted, may_wait)) return false;
  const os::SignalsBlocked blocked;
  return try_write_exit_reports(runtime);
}

// dlsym is safe neither in a signal handler nor after vfork.
[[gnu::constructor]] void prepare_for_exit() {
  resolve_next("_exit", next_exit);
  resolve_next("execve", next_execve);
  std::ignore = std::tuple(GCM_NEXT(execveat), GCM_NEXT(execvpe), GCM_NEXT(fexecve));
  std::ignore = std::at_quick_exit(send_exit_report);
  const leaks::HeapProfiler* profiler = Runtime::get().profiler();
  if (has_exit_reports(Runtime::get()) ||
      (profiler != nullptr && profiler->process().is_report_due())) {
    leaks::intercept_fatal_signals(try_report_before_signal);
  }
}

// The destructors of other libraries run after this one. An exit handler that is registered
// meanwhile, for no library, runs once they all have.
[[gnu::destructor]] void schedule_exit_report() {
  if (Runtime::get().profiler() == nullptr) return;
  abi::__cxa_atexit(
      [](void*) {
        Runtime::get().profiler()->free_runtime_blocks();
        send_exit_report();
      },
      nullptr, nullptr);
}

// Null unless the process is profiled.
const leaks::ProcessReporter* get_process_reporter() {
  const leaks::HeapProfiler* profiler = Runtime::get().profiler();
  return profiler != nullptr ? &profiler->process() : nullptr;
}

// `name` is for the report. With `is_path` it is also the file's path.
int replace_program(const char* name, bool is_path, FunctionRef<int()> exec) {
  const leaks::ProcessReporter* reporter = get_process_reporter();
  // Shells and libraries search the path by trying each directory.
  const bool is_reported = reporter != nullptr && name != nullptr &&
                           (!is_path || os::sys::faccessat(AT_FDCWD, name, F_OK) != -ENOENT);
  if (is_reported) {
    send_exit_report();
    reporter->send_exec_started(name);
  }
  const IgnoreRequestsScope ignored;
  const int result = exec();
  if (is_reported) reporter->send_exec_failed();
  return result;
}

const char* get_program_name(Arguments arguments) {
  return arguments != nullptr && arguments[0] != nullptr ? arguments[0] : "";
}

int spawn_program(decltype(&posix_spawn) spawn, pid_t* child, const char* path,
                  const auto&... arguments) {
  const leaks::ProcessReporter* reporter = get_process_reporter();
  if (reporter == nullptr) return spawn(child, path, arguments...);
  pid_t unused_child = 0;
  if (child == nullptr) child = &unused_child;
  const int error = spawn(child, path, arguments...);
  if (error == 0) reporter->send_spawned(*child, path);
  return error;
}

void before_shell_command(const char* command) {
  const leaks::ProcessReporter* reporter = get_process_reporter();
  if (reporter != nullptr && command != nullptr) reporter->check_shell_environment(command);
}

// Calls `exec` with the arguments from `first` up to a null one, and leaves `rest` after that.
int with_listed_arguments(const char* first, va_list rest, FunctionRef<int(Arguments)> exec) {
  va_list counted;
  va_copy(counted, rest);
  std::size_t count = 1;
  for (const char* last = first; last != nullptr; last = va_arg(counted, const char*)) ++count;
  va_end(counted);
  auto* arguments = static_cast<char**>(alloca(count * sizeof(char*)));
  arguments[0] = const_cast<char*>(first);
  for (std::size_t index = 1; index < count; ++index) arguments[index] = va_arg(rest, char*);
  return exec(arguments);
}

}  // namespace

// NOLINTBEGIN(bugprone-reserved-identifier)
extern "C" {

GCM_EXPORT void _exit(int status) {
  send_exit_report();
  next_exit(status);
  std::unreachable();
}
GCM_EXPORT void _Exit(int status) noexcept { _exit(status); }

GCM_EXPORT int execve(const char* path, Arguments arguments, Arguments environment) noexcept {
  return replace_program(path, true, [&] { return next_execve(path, arguments, environment); });
}

GCM_EXPORT int execv(const char* path, Arguments arguments) noexcept {
  return execve(path, arguments, environ);
}

GCM_EXPORT int execvpe(const char* file, Arguments arguments, Arguments environment) noexcept {
  return replace_program(file, std::strchr(file, '/') != nullptr,
                         [&] { return GCM_NEXT(execvpe)(file, arguments, environment); });
}

GCM_EXPORT int execvp(const char* file, Arguments arguments) noexcept {
  return execvpe(file, arguments, environ);
}

GCM_EXPORT int fexecve(int file, Arguments arguments, Arguments environment) noexcept {
  return replace_program(get_program_name(arguments), false,
                         [&] { return GCM_NEXT(fexecve)(file, arguments, environment); });
}

GCM_EXPORT int execveat(int directory, const char* path, Arguments arguments, Arguments environment,
                        int flags) noexcept {
  return replace_program(get_program_name(arguments), false, [&] {
    return GCM_NEXT(execveat)(directory, path, arguments, environment, flags);
  });
}

GCM_EXPORT int execl(const char* path, const char* first, ...) noexcept {
  va_list rest;
  va_start(rest, first);
  const int result =
      with_listed_arguments(first, rest, [&](Arguments listed) { return execv(path, listed); });
  va_end(rest);
  return result;
}

GCM_EXPORT int execlp(const char* file, const char* first, ...) noexcept {
  va_list rest;
  va_start(rest, first);
  const int result =
      with_listed_arguments(first, rest, [&](Arguments listed) { return execvp(file, listed); });
  va_end(rest);
  return result;
}

GCM_EXPORT int execle(const char* path, const char* first, ...) noexcept {
  va_list rest;
  va_start(rest, first);
  const int result = with_listed_arguments(
      first, rest, [&](Arguments listed) { return execve(path, listed, va_arg(rest, Arguments)); });
  va_end(rest);
  return result;
}

// libc ends the parent with its internal _exit.
GCM_EXPORT int daemon(int keeps_directory, int keeps_streams) noexcept {
  send_exit_report();
  return reinterpret_cast<decltype(&daemon)>(os::find_next_function("daemon"))(keeps_directory,
                                                                               keeps_streams);
}

GCM_EXPORT int posix_spawn(pid_t* child, const char* path,
                           const posix_spawn_file_actions_t* actions,
                           const posix_spawnattr_t* attributes, Arguments arguments,
                           Arguments environment) {
  return spawn_program(GCM_NEXT(posix_spawn), child, path, actions, attributes, arguments,
                       environment);
}

GCM_EXPORT int posix_spawnp(pid_t* child, const char* file,
                            const posix_spawn_file_actions_t* actions,
                            const posix_spawnattr_t* attributes, Arguments arguments,
                            Arguments environment) {
  return spawn_program(GCM_NEXT(posix_spawnp), child, file, actions, attributes, arguments,
                       environment);
}

GCM_EXPORT int system(const char* command) {
  before_shell_command(command);
  return GCM_NEXT(system)(command);
}

GCM_EXPORT std::FILE* popen(const char* command, const char* mode) {
  before_shell_command(command);
  return GCM_NEXT(popen)(command, mode);
}

}  // extern "C"
// NOLINTEND(bugprone-reserved-identifier)

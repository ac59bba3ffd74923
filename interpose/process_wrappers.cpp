// libc's functions for signals, threads, processes and credentials, and the transfers that only the
// suspend signal makes us wrap.

#include <fcntl.h>
#include <grp.h>
#include <linux/capability.h>
#include <pthread.h>
#include <sched.h>
#include <sys/random.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <threads.h>
#include <unistd.h>

#include <csetjmp>
#include <csignal>
#include <cstdarg>

#include "export.hpp"
#include "next.hpp"
#include "platform/x86_64/program_handlers.hpp"
#include "platform/x86_64/signal_stack.hpp"
#include "profiler/fatal_signals.hpp"
#include "runtime/process_calls.hpp"
#include "runtime/thread_start.hpp"
#include "system_calls.hpp"

using namespace gcm;
using namespace gcm::interpose;

namespace {

sighandler_t change_handler(sighandler_t (*next)(int, sighandler_t), int number,
                            sighandler_t handler) {
  return leaks::after_handler_change(number,
                                     os::unwrap_handler(next(number, os::wrap_handler(handler))));
}

}  // namespace

// glibc's headers declare sigset as deprecated, and the others only with _FORTIFY_SOURCE or never.
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
extern "C" {
[[noreturn]] void __chk_fail();
GCM_EXPORT void __longjmp_chk(sigjmp_buf target, int value) noexcept;
GCM_EXPORT int capset(cap_user_header_t header, cap_user_data_t data) noexcept;
}

extern "C" {

// Signals.

GCM_EXPORT int sigaction(int number, const struct sigaction* action,
                         struct sigaction* previous) noexcept {
  struct sigaction wrapped;
  if (action != nullptr) {
    wrapped = *action;
    wrapped.sa_handler = os::wrap_handler(action->sa_handler);
  }
  const int result = GCM_NEXT(sigaction)(number, action != nullptr ? &wrapped : nullptr, previous);
  if (result == 0 && previous != nullptr)
    previous->sa_handler = os::unwrap_handler(previous->sa_handler);
  if (result == 0) leaks::after_action_change(number, previous);
  return result;
}
GCM_EXPORT sighandler_t signal(int number, sighandler_t handler) noexcept {
  return change_handler(GCM_NEXT(signal), number, handler);
}
GCM_EXPORT sighandler_t sysv_signal(int number, sighandler_t handler) noexcept {
  return change_handler(GCM_NEXT(sysv_signal), number, handler);
}
GCM_EXPORT sighandler_t sigset(int number, sighandler_t handler) noexcept {
  return change_handler(GCM_NEXT(sigset), number, handler);
}
GCM_ALIAS(__sigaction, sigaction);
GCM_ALIAS(bsd_signal, signal);
GCM_ALIAS(ssignal, signal);
GCM_ALIAS(__sysv_signal, sysv_signal);

GCM_EXPORT int sigaltstack(const stack_t* stack, stack_t* previous) noexcept {
  return intercept(SYS_sigaltstack, GCM_NEXT(sigaltstack), stack, previous);
}

// glibc's check asks the kernel whether the caller is on an alternate stack.
void __longjmp_chk(sigjmp_buf target, int value) noexcept {
  if (os::is_on_hidden_signal_stack()) siglongjmp(target, value);
  [[gnu::musttail]] return GCM_NEXT(__longjmp_chk)(target, value);
}

// Threads and processes.

GCM_EXPORT int pthread_create(pthread_t* thread, const pthread_attr_t* attributes,
                              ThreadRoutine routine, void* argument) noexcept {
  return create_thread(attributes, routine, argument, [&](ThreadRoutine start, void* header) {
    return GCM_NEXT(pthread_create)(thread, attributes, start, header);
  });
}
// The routine's result passes through in the same register.
GCM_EXPORT int thrd_create(thrd_t* thread, thrd_start_t routine, void* argument) {
  return create_thread(
      nullptr, reinterpret_cast<ThreadRoutine>(reinterpret_cast<Address>(routine)), argument,
      [&](ThreadRoutine start, void* header) {
        return GCM_NEXT(thrd_create)(
            thread, reinterpret_cast<thrd_start_t>(reinterpret_cast<Address>(start)), header);
      });
}
GCM_EXPORT int pthread_cancel(pthread_t thread) {
  return cancel_thread(pthread_equal(thread, pthread_self()) != 0,
                       [&] { return GCM_NEXT(pthread_cancel)(thread); });
}

GCM_EXPORT pid_t _Fork() noexcept { return intercept(SYS_fork, GCM_NEXT(_Fork)); }
GCM_EXPORT int clone(CloneRoutine routine, void* stack, int flags, void* argument, ...) noexcept {
  // Arguments that were not passed read as garbage, as they do in libc.
  va_list list;
  va_start(list, argument);
  auto* parent_thread = va_arg(list, pid_t*);
  auto* thread_pointer = va_arg(list, void*);
  auto* child_thread = va_arg(list, pid_t*);
  va_end(list);
  return clone_process(routine, argument, flags, [&](CloneRoutine start, void* start_argument) {
    return GCM_NEXT(clone)(start, stack, flags, start_argument, parent_thread, thread_pointer,
                           child_thread);
  });
}
GCM_ALIAS(__clone, clone);

// Credentials.

GCM_EXPORT int setuid(uid_t user) noexcept { return intercept(SYS_setuid, GCM_NEXT(setuid), user); }
GCM_EXPORT int seteuid(uid_t user) noexcept {
  return intercept(SYS_setuid, GCM_NEXT(seteuid), user);
}
GCM_EXPORT int setgid(gid_t group) noexcept {
  return intercept(SYS_setgid, GCM_NEXT(setgid), group);
}
GCM_EXPORT int setegid(gid_t group) noexcept {
  return intercept(SYS_setgid, GCM_NEXT(setegid), group);
}
GCM_EXPORT int setreuid(uid_t real, uid_t effective) noexcept {
  return intercept(SYS_setreuid, GCM_NEXT(setreuid), real, effective);
}
GCM_EXPORT int setregid(gid_t real, gid_t effective) noexcept {
  return intercept(SYS_setregid, GCM_NEXT(setregid), real, effective);
}
GCM_EXPORT int setresuid(uid_t real, uid_t effective, uid_t saved) noexcept {
  return intercept(SYS_setresuid, GCM_NEXT(setresuid), real, effective, saved);
}
GCM_EXPORT int setresgid(gid_t real, gid_t effective, gid_t saved) noexcept {
  return intercept(SYS_setresgid, GCM_NEXT(setresgid), real, effective, saved);
}
GCM_EXPORT int setgroups(size_t count, const gid_t* groups) noexcept {
  return intercept(SYS_setgroups, GCM_NEXT(setgroups), count, groups);
}
GCM_EXPORT int initgroups(const char* user, gid_t group) {
  return intercept(SYS_setgroups, GCM_NEXT(initgroups), user, group);
}
int capset(cap_user_header_t header, cap_user_data_t data) noexcept {
  return intercept(SYS_capset, GCM_NEXT(capset), header, data);
}

// Transfers.

GCM_EXPORT ssize_t read(int file, void* data, size_t size) {
  return intercept(SYS_read, GCM_NEXT(read), file, data, size);
}
GCM_EXPORT ssize_t readv(int file, const iovec* parts, int count) {
  return intercept(SYS_readv, GCM_NEXT(readv), file, parts, count);
}
GCM_EXPORT ssize_t pread(int file, void* data, size_t size, off_t offset) {
  return intercept(SYS_pread64, GCM_NEXT(pread), file, data, size, offset);
}
GCM_ALIAS(pread64, pread);
GCM_EXPORT ssize_t preadv2(int file, const iovec* parts, int count, off_t offset, int flags) {
  return intercept(SYS_preadv2, {file, os::as_register(parts), count, offset, 0, flags},
                   [&] { return GCM_NEXT(preadv2)(file, parts, count, offset, flags); });
}
GCM_ALIAS(preadv64v2, preadv2);
GCM_EXPORT ssize_t recvmsg(int socket, msghdr* message, int flags) {
  return intercept(SYS_recvmsg, GCM_NEXT(recvmsg), socket, message, flags);
}
GCM_EXPORT int recvmmsg(int socket, mmsghdr* messages, unsigned count, int flags,
                        timespec* timeout) {
  return intercept(SYS_recvmmsg, GCM_NEXT(recvmmsg), socket, messages, count, flags, timeout);
}
GCM_EXPORT ssize_t getrandom(void* data, size_t size, unsigned flags) {
  return intercept(SYS_getrandom, GCM_NEXT(getrandom), data, size, flags);
}
GCM_EXPORT ssize_t sendfile(int output, int input, off_t* offset, size_t size) noexcept {
  return intercept(SYS_sendfile, GCM_NEXT(sendfile), output, input, offset, size);
}
GCM_ALIAS(sendfile64, sendfile);
GCM_EXPORT ssize_t splice(int input, off64_t* input_offset, int output, off64_t* output_offset,
                          size_t size, unsigned flags) {
  return intercept(SYS_splice, GCM_NEXT(splice), input, input_offset, output, output_offset, size,
                   flags);
}
GCM_EXPORT ssize_t copy_file_range(int input, off64_t* input_offset, int output,
                                   off64_t* output_offset, size_t size, unsigned flags) {
  return intercept(SYS_copy_file_range, GCM_NEXT(copy_file_range), input, input_offset, output,
                   output_offset, size, flags);
}

// glibc's fortified functions would bypass the wrappers.

GCM_EXPORT ssize_t __read_chk(int file, void* data, size_t size, size_t capacity) {
  if (size > capacity) __chk_fail();
  return read(file, data, size);
}
GCM_EXPORT ssize_t __pread_chk(int file, void* data, size_t size, off_t offset, size_t capacity) {
  if (size > capacity) __chk_fail();
  return pread(file, data, size, offset);
}
GCM_ALIAS(__pread64_chk, __pread_chk);
GCM_EXPORT ssize_t __recv_chk(int socket, void* data, size_t size, size_t capacity, int flags) {
  if (size > capacity) __chk_fail();
  return recv(socket, data, size, flags);
}
GCM_EXPORT ssize_t __recvfrom_chk(int socket, void* data, size_t size, size_t capacity, int flags,
                                  sockaddr* sender, socklen_t* sender_size) {
  if (size > capacity) __chk_fail();
  return recvfrom(socket, data, size, flags, sender, sender_size);
}

}  // extern "C"

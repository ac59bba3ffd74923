// libc's wrappers for the system calls that intercept_system_call() has to see.

#include <fcntl.h>
#include <sched.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/sem.h>
#include <sys/shm.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdarg>
#include <ctime>

#include "export.hpp"
#include "next.hpp"
#include "platform/linux/descriptor.hpp"
#include "platform/x86_64/context.hpp"
#include "runtime/memory_calls.hpp"
#include "system_calls.hpp"

using namespace gcm;
using namespace gcm::interpose;

namespace {

// Arguments that were not passed read as garbage, as they do in libc.
template <std::size_t kCount>
std::array<long, kCount> take_arguments(va_list list) {
  std::array<long, kCount> values{};
  for (long& value : values) value = va_arg(list, long);
  return values;
}

bool is_hidden_descriptor(int file) {
  if (!os::is_collector_descriptor(file)) return false;
  errno = EBADF;
  return true;
}

}  // namespace

// NOLINTBEGIN(bugprone-macro-parentheses): `values` is a name that the macro declares.
#define GCM_VARIADIC(values, count, last)          \
  va_list list;                                    \
  va_start(list, last);                            \
  const auto values = take_arguments<count>(list); \
  va_end(list)
// NOLINTEND(bugprone-macro-parentheses)

// NOLINTBEGIN(bugprone-reserved-identifier, readability-named-parameter)
extern "C" {

GCM_EXPORT long syscall(long number, ...) noexcept {
  GCM_VARIADIC(values, 6, number);
  return make_system_call(number, values);
}

// Waits.

GCM_EXPORT int epoll_wait(int poller, epoll_event* events, int count, int timeout) {
  return intercept(SYS_epoll_wait, GCM_NEXT(epoll_wait), poller, events, count, timeout);
}
GCM_EXPORT int epoll_pwait(int poller, epoll_event* events, int count, int timeout,
                           const sigset_t* mask) {
  return intercept(SYS_epoll_pwait, GCM_NEXT(epoll_pwait), poller, events, count, timeout, mask);
}
GCM_EXPORT int epoll_pwait2(int poller, epoll_event* events, int count, const timespec* timeout,
                            const sigset_t* mask) {
  return intercept(SYS_epoll_pwait2, GCM_NEXT(epoll_pwait2), poller, events, count, timeout, mask);
}
GCM_EXPORT int sigtimedwait(const sigset_t* signals, siginfo_t* info, const timespec* timeout) {
  return intercept(SYS_rt_sigtimedwait, GCM_NEXT(sigtimedwait), signals, info, timeout);
}
GCM_EXPORT int semtimedop(int set, sembuf* operations, size_t count,
                          const timespec* timeout) noexcept {
  return intercept(SYS_semtimedop, GCM_NEXT(semtimedop), set, operations, count, timeout);
}

// Changes to the process.

GCM_EXPORT int chroot(const char* path) noexcept {
  return intercept(SYS_chroot, GCM_NEXT(chroot), path);
}
GCM_EXPORT int setrlimit(__rlimit_resource_t resource, const rlimit* limit) noexcept {
  return intercept(SYS_setrlimit, GCM_NEXT(setrlimit), resource, limit);
}
GCM_EXPORT int setrlimit64(__rlimit_resource_t resource, const rlimit64* limit) noexcept {
  return setrlimit(resource, reinterpret_cast<const rlimit*>(limit));
}
GCM_EXPORT int prlimit(pid_t process, __rlimit_resource resource, const rlimit* limit,
                       rlimit* previous) noexcept {
  return intercept(SYS_prlimit64, GCM_NEXT(prlimit), process, resource, limit, previous);
}
GCM_EXPORT int prlimit64(pid_t process, __rlimit_resource resource, const rlimit64* limit,
                         rlimit64* previous) noexcept {
  return prlimit(process, resource, reinterpret_cast<const rlimit*>(limit),
                 reinterpret_cast<rlimit*>(previous));
}
GCM_EXPORT int unshare(int flags) noexcept {
  return intercept(SYS_unshare, GCM_NEXT(unshare), flags);
}
GCM_EXPORT int setns(int file, int type) noexcept {
  return intercept(SYS_setns, GCM_NEXT(setns), file, type);
}

GCM_EXPORT int prctl(int option, ...) noexcept {
  GCM_VARIADIC(values, 4, option);
  return intercept(SYS_prctl, GCM_NEXT(prctl), option, values[0], values[1], values[2], values[3]);
}

// Programs probe for open descriptors with these, and close all that they find.

GCM_EXPORT int close(int file) { return is_hidden_descriptor(file) ? -1 : GCM_NEXT(close)(file); }

GCM_EXPORT int fstat(int file, struct stat* status) noexcept {
  return is_hidden_descriptor(file) ? -1 : GCM_NEXT(fstat)(file, status);
}
GCM_EXPORT int fstat64(int file, struct stat64* status) noexcept {
  return is_hidden_descriptor(file) ? -1
                                    : GCM_NEXT(fstat)(file, reinterpret_cast<struct stat*>(status));
}

GCM_EXPORT int fcntl(int file, int command, ...) {
  GCM_VARIADIC(argument, 1, command);
  return is_hidden_descriptor(file) ? -1 : GCM_NEXT(fcntl)(file, command, argument[0]);
}
GCM_ALIAS(fcntl64, fcntl);

// Changes to memory.

GCM_EXPORT int mprotect(void* address, size_t size, int protection) noexcept {
  return intercept(SYS_mprotect, GCM_NEXT(mprotect), address, size, protection);
}

GCM_EXPORT int pkey_mprotect(void* address, size_t size, int protection, int key) noexcept {
  return intercept(SYS_pkey_mprotect, GCM_NEXT(pkey_mprotect), address, size, protection, key);
}
GCM_EXPORT void* mmap(void* address, size_t size, int protection, int flags, int file,
                      off_t offset) noexcept {
  void* const hint = pointer_to(filter_mapping_hint(address_of(address), size, flags));
  return intercept(SYS_mmap, GCM_NEXT(mmap), hint, size, protection, flags, file, offset);
}
GCM_ALIAS(mmap64, mmap);
GCM_EXPORT int munmap(void* address, size_t size) noexcept {
  return intercept(SYS_munmap, GCM_NEXT(munmap), address, size);
}
GCM_EXPORT void* mremap(void* address, size_t old_size, size_t new_size, int flags, ...) noexcept {
  GCM_VARIADIC(target, 1, flags);
  return intercept(SYS_mremap, GCM_NEXT(mremap), address, old_size, new_size, flags, target[0]);
}
GCM_EXPORT void* shmat(int segment, const void* address, int flags) noexcept {
  return intercept(SYS_shmat, GCM_NEXT(shmat), segment, address, flags);
}
GCM_EXPORT int madvise(void* address, size_t size, int advice) noexcept {
  return intercept(SYS_madvise, GCM_NEXT(madvise), address, size, advice);
}
// glibc 2.35 lacks it.
GCM_EXPORT ssize_t process_madvise(int process, const iovec* parts, size_t count, int advice,
                                   unsigned flags) noexcept {
  return make_system_call(SYS_process_madvise, process, parts, count, advice, flags);
}
GCM_EXPORT int mlock(const void* address, size_t size) noexcept {
  return intercept(SYS_mlock, GCM_NEXT(mlock), address, size);
}
GCM_EXPORT int mlock2(const void* address, size_t size, unsigned flags) noexcept {
  return intercept(SYS_mlock2, GCM_NEXT(mlock2), address, size, flags);
}
GCM_EXPORT int munlock(const void* address, size_t size) noexcept {
  return intercept(SYS_munlock, GCM_NEXT(munlock), address, size);
}
GCM_EXPORT int mlockall(int flags) noexcept {
  return intercept(SYS_mlockall, GCM_NEXT(mlockall), flags);
}
GCM_EXPORT int munlockall() noexcept { return intercept(SYS_munlockall, GCM_NEXT(munlockall)); }

GCM_EXPORT int ioctl(int file, unsigned long request, ...) noexcept {
  GCM_VARIADIC(argument, 1, request);
  return intercept(SYS_ioctl, GCM_NEXT(ioctl), file, request, argument[0]);
}

}  // extern "C"
// NOLINTEND(bugprone-reserved-identifier, readability-named-parameter)

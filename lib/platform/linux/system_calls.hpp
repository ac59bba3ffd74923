// The system calls, typed and under the kernel's names. Each returns a negated errno on failure,
// leaves `errno` alone, is no cancellation point and bypasses the interposed libc wrappers.
#pragma once

#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/types.h>
#include <sys/uio.h>

#include <csignal>
#include <cstddef>
#include <cstdint>
#include <ctime>
#include <span>
#include <utility>

#include "base/range.hpp"
#include "platform/linux/syscall.hpp"

namespace gcm::os::sys {

// Files.

inline long openat(int directory, const char* path, int flags, mode_t mode = 0) {
  return system_call(SYS_openat, directory, path, flags, mode);
}
inline long close(int descriptor) { return system_call(SYS_close, descriptor); }
inline long read(int descriptor, void* buffer, std::size_t size) {
  return system_call(SYS_read, descriptor, buffer, size);
}
inline long pread(int descriptor, void* buffer, std::size_t size, std::uint64_t offset) {
  return system_call(SYS_pread64, descriptor, buffer, size, offset);
}
inline long write(int descriptor, const void* data, std::size_t size) {
  return system_call(SYS_write, descriptor, data, size);
}
inline long lseek(int descriptor, off_t offset, int whence) {
  return system_call(SYS_lseek, descriptor, offset, whence);
}
inline long fstat(int descriptor, struct stat& status) {
  return system_call(SYS_fstat, descriptor, &status);
}
inline long newfstatat(int directory, const char* path, struct stat& status, int flags = 0) {
  return system_call(SYS_newfstatat, directory, path, &status, flags);
}
inline long fcntl(int descriptor, int command, long argument = 0) {
  return system_call(SYS_fcntl, descriptor, command, argument);
}
inline long ioctl(int descriptor, unsigned long request, const void* argument) {
  return system_call(SYS_ioctl, descriptor, request, argument);
}
inline long faccessat(int directory, const char* path, int mode) {
  return system_call(SYS_faccessat, directory, path, mode);
}
// Does not null-terminate `target`.
inline long readlinkat(int directory, const char* path, std::span<char> target) {
  return system_call(SYS_readlinkat, directory, path, target.data(), target.size());
}
// The result counts the terminating null.
inline long getcwd(std::span<char> path) {
  return system_call(SYS_getcwd, path.data(), path.size());
}
inline long memfd_create(const char* name, unsigned flags) {
  return system_call(SYS_memfd_create, name, flags);
}

// Memory.

inline long mmap(Range range, int protection, int flags, int descriptor = -1, off_t offset = 0) {
  return system_call(SYS_mmap, range.begin, range.size(), protection, flags, descriptor, offset);
}
inline long munmap(Range range) { return system_call(SYS_munmap, range.begin, range.size()); }
inline long mprotect(Range range, int protection) {
  return system_call(SYS_mprotect, range.begin, range.size(), protection);
}
inline long madvise(Range range, int advice) {
  return system_call(SYS_madvise, range.begin, range.size(), advice);
}

// Sockets.

inline long socket(int domain, int type, int protocol = 0) {
  return system_call(SYS_socket, domain, type, protocol);
}
template <typename SocketAddress>
long connect(int descriptor, const SocketAddress& address, socklen_t size = sizeof(SocketAddress)) {
  return system_call(SYS_connect, descriptor, &address, size);
}
inline long sendto(int descriptor, const void* data, std::size_t size, int flags) {
  return system_call(SYS_sendto, descriptor, data, size, flags);
}
inline long shutdown(int descriptor, int how) { return system_call(SYS_shutdown, descriptor, how); }
template <typename Value>
long getsockopt(int descriptor, int level, int name, Value& value) {
  socklen_t size = sizeof value;
  return system_call(SYS_getsockopt, descriptor, level, name, &value, &size);
}
template <typename Value>
long setsockopt(int descriptor, int level, int name, const Value& value) {
  return system_call(SYS_setsockopt, descriptor, level, name, &value, sizeof value);
}

// The process.

inline uid_t geteuid() { return static_cast<uid_t>(system_call(SYS_geteuid)); }
// For the calling process. Either pointer may be null.
inline long prlimit(int resource, const rlimit* limit, rlimit* previous) {
  return system_call(SYS_prlimit64, 0, resource, limit, previous);
}
inline long getrusage(int who, rusage& usage) { return system_call(SYS_getrusage, who, &usage); }
inline long prctl(int option, long argument = 0) {
  return system_call(SYS_prctl, option, argument);
}
inline long execve(const char* path, char* const* arguments, char* const* environment) {
  return system_call(SYS_execve, path, arguments, environment);
}
[[noreturn]] inline void exit_group(int status) {
  system_call(SYS_exit_group, status);
  std::unreachable();
}

// Signals and timers. A signal set is the kernel's: bit `signal - 1` of 64.

inline long rt_sigprocmask(int how, const std::uint64_t* set, std::uint64_t* previous) {
  return system_call(SYS_rt_sigprocmask, how, set, previous, sizeof *set);
}
inline long sigaltstack(const stack_t* stack, stack_t* previous) {
  return system_call(SYS_sigaltstack, stack, previous);
}
inline long tgkill(pid_t process, pid_t thread, int signal) {
  return system_call(SYS_tgkill, process, thread, signal);
}
inline long timer_create(clockid_t clock, const sigevent& event, int& timer) {
  return system_call(SYS_timer_create, clock, &event, &timer);
}
inline long timer_settime(int timer, int flags, const itimerspec& value) {
  return system_call(SYS_timer_settime, timer, flags, &value, nullptr);
}

}  // namespace gcm::os::sys

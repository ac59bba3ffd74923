// The functions that our wrappers pass calls on to: libc's, or those of a later preloaded library.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <string_view>
#include <utility>

#include "platform/glibc/dynamic_symbols.hpp"

namespace gcm::interpose {

inline constexpr auto kWrappedNames = std::to_array<std::string_view>({"_Fork",
                                                                       "__register_atfork",
                                                                       "__longjmp_chk",
                                                                       "capset",
                                                                       "clone",
                                                                       "copy_file_range",
                                                                       "getrandom",
                                                                       "initgroups",
                                                                       "pread",
                                                                       "preadv2",
                                                                       "pthread_cancel",
                                                                       "pthread_create",
                                                                       "read",
                                                                       "readv",
                                                                       "recvmmsg",
                                                                       "recvmsg",
                                                                       "sendfile",
                                                                       "setgroups",
                                                                       "sigaltstack",
                                                                       "sigset",
                                                                       "splice",
                                                                       "thrd_create",
                                                                       "chroot",
                                                                       "aio_fsync",
                                                                       "aio_read",
                                                                       "aio_write",
                                                                       "getaddrinfo_a",
                                                                       "lio_listio",
                                                                       "madvise",
                                                                       "mlock",
                                                                       "mlock2",
                                                                       "mlockall",
                                                                       "mmap",
                                                                       "mq_send",
                                                                       "mq_timedsend",
                                                                       "msgsnd",
                                                                       "munlock",
                                                                       "munlockall",
                                                                       "munmap",
                                                                       "pkey_mprotect",
                                                                       "prlimit",
                                                                       "pwritev2",
                                                                       "sendmmsg",
                                                                       "setrlimit",
                                                                       "shmat",
                                                                       "tee",
                                                                       "vmsplice",
                                                                       "close",
                                                                       "fcntl",
                                                                       "fstat",
                                                                       "dlopen",
                                                                       "epoll_ctl",
                                                                       "epoll_pwait",
                                                                       "epoll_pwait2",
                                                                       "epoll_wait",
                                                                       "execveat",
                                                                       "execvpe",
                                                                       "fexecve",
                                                                       "ioctl",
                                                                       "mprotect",
                                                                       "mq_notify",
                                                                       "mremap",
                                                                       "prctl",
                                                                       "pthread_sigqueue",
                                                                       "recv",
                                                                       "recvfrom",
                                                                       "semtimedop",
                                                                       "send",
                                                                       "sendmsg",
                                                                       "sendto",
                                                                       "setegid",
                                                                       "seteuid",
                                                                       "setgid",
                                                                       "setns",
                                                                       "setregid",
                                                                       "setresgid",
                                                                       "setresuid",
                                                                       "setreuid",
                                                                       "setuid",
                                                                       "sigaction",
                                                                       "signal",
                                                                       "sigqueue",
                                                                       "sigtimedwait",
                                                                       "sysv_signal",
                                                                       "timer_create",
                                                                       "unshare",
                                                                       "mallctl",
                                                                       "mallctlbymib",
                                                                       "mallctlnametomib",
                                                                       "write",
                                                                       "writev",
                                                                       "popen",
                                                                       "posix_spawn",
                                                                       "posix_spawnp",
                                                                       "system"});

// Relaxed: every thread finds the same values.
inline constinit std::array<std::atomic<void*>, kWrappedNames.size()> next_functions{};

// Null if no later object defines the function.
inline void* get_next_function(std::size_t index) {
  void* const undefined = next_functions.data();
  void* function = next_functions[index].load(std::memory_order_relaxed);
  if (function == nullptr) [[unlikely]] {
    function = os::find_next_function(kWrappedNames[index]);
    if (function == nullptr) function = undefined;
    next_functions[index].store(function, std::memory_order_relaxed);
  }
  return function != undefined ? function : nullptr;
}

// Call before any library can be unloaded, and before libc's symbols are redirected.
inline void resolve_next_functions() {
  for (std::size_t index = 0; index < kWrappedNames.size(); ++index) get_next_function(index);
}

consteval std::size_t get_wrapped_index(std::string_view name) {
  const auto* found = std::ranges::find(kWrappedNames, name);
  if (found == kWrappedNames.end()) std::unreachable();  // Does not compile.
  return found - kWrappedNames.begin();
}

}  // namespace gcm::interpose

#define GCM_NEXT(name)                 \
  reinterpret_cast<decltype(&(name))>( \
      gcm::interpose::get_next_function(gcm::interpose::get_wrapped_index(#name)))

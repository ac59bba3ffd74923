// What seccomp filters allow. A denied call may kill the process, so it must not be tried.
#pragma once

#include <linux/filter.h>

#include <atomic>
#include <cstdint>
#include <span>

namespace gcm::os {

// Set once the program has confined itself with a filter that would stop a cycle. From then on the
// library makes only the system calls that glibc's malloc would.
inline constinit std::atomic<bool> confined = false;

// Groups of system calls that cycles can do without.
enum class Feature : std::uint8_t {
  kUserfaultfd,
  kMincore,
  kProcessVm,   // process_vm_readv and process_vm_writev
  kFork,        // clone without CLONE_VM, and wait4
  kUnixSocket,  // A client's calls, from socket to close.
  kLogging,     // newfstatat, poll, write and rt_sigprocmask
  kCount,
};

// Whether a seccomp filter applies to this thread.
bool is_under_seccomp();

// An inherited filter cannot be read, so a child process tries each Feature once. Call it before
// allows(). Any thread, also in a signal handler.
void probe_seccomp_filter();

// Any thread.
bool allows(Feature feature);
void forbid(Feature feature);

// Whether `filter` allows every system call of `feature`.
bool allows(std::span<const sock_filter> filter, Feature feature);
// Whether `filter` allows every system call that a cycle or a worker thread needs.
bool allows_collecting(std::span<const sock_filter> filter);

// Accounts for a filter that the program has installed after probe_seccomp_filter().
void add_seccomp_filter(std::span<const sock_filter> filter);

}  // namespace gcm::os

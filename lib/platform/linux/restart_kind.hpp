// What each blocking system call needs in order to continue after a signal.
#pragma once

#include <sys/syscall.h>

#include <cstdint>

namespace gcm::os {

// How a call that failed with EINTR continues.
enum class RestartKind : std::uint8_t {
  kUnknown,
  kSameArguments,       // No timeout, an absolute one, or one that the kernel has updated.
  kRestartSyscall,      // The kernel has the remaining time, for restart_syscall.
  kMillisecondTimeout,  // The fourth argument is a timeout in milliseconds.
  kTimespecTimeout,     // An argument points to a relative timeout.
  kReceiveTimeout,      // SO_RCVTIMEO.
  kSendTimeout,         // SO_SNDTIMEO.
};

constexpr RestartKind get_restart_kind(long number) {
  switch (number) {
    case SYS_select:
    case SYS_pselect6:
    case SYS_ppoll:
    case SYS_pause:
    case SYS_rt_sigsuspend:
    case SYS_msgrcv:
    case SYS_msgsnd:
    case SYS_semop:
    case SYS_io_uring_enter:
      return RestartKind::kSameArguments;
    case SYS_nanosleep:
    case SYS_clock_nanosleep:
    case SYS_poll:
    case SYS_futex:
      return RestartKind::kRestartSyscall;
    case SYS_epoll_wait:
    case SYS_epoll_pwait:
      return RestartKind::kMillisecondTimeout;
    case SYS_epoll_pwait2:
    case SYS_rt_sigtimedwait:
    case SYS_semtimedop:
    case SYS_io_getevents:
    case SYS_io_pgetevents:
      return RestartKind::kTimespecTimeout;
    case SYS_read:
    case SYS_readv:
    case SYS_preadv2:
    case SYS_recvfrom:
    case SYS_recvmsg:
    case SYS_recvmmsg:
    case SYS_accept:
    case SYS_accept4:
    case SYS_splice:
      return RestartKind::kReceiveTimeout;
    case SYS_write:
    case SYS_writev:
    case SYS_pwritev2:
    case SYS_sendto:
    case SYS_sendmsg:
    case SYS_sendmmsg:
    case SYS_sendfile:
    case SYS_connect:
      return RestartKind::kSendTimeout;
    default:
      return RestartKind::kUnknown;
  }
}

// Includes the calls that SA_RESTART restarts.
constexpr bool may_block(long number) {
  return get_restart_kind(number) != RestartKind::kUnknown || number == SYS_wait4 ||
         number == SYS_waitid || number == SYS_flock || number == SYS_fcntl ||
         number == SYS_openat || number == SYS_mq_timedreceive || number == SYS_mq_timedsend;
}

// Calls that may complete during a pause, because they move no pointer out of the kernel that the
// collector would miss.
constexpr bool is_pure_wait(long number) {
  switch (number) {
    case SYS_futex:
    case SYS_poll:
    case SYS_ppoll:
    case SYS_select:
    case SYS_pselect6:
    case SYS_epoll_wait:
    case SYS_epoll_pwait:
    case SYS_epoll_pwait2:
    case SYS_nanosleep:
    case SYS_clock_nanosleep:
    case SYS_pause:
    case SYS_rt_sigsuspend:
    case SYS_accept:
    case SYS_accept4:
    case SYS_wait4:
    case SYS_waitid:
    case SYS_semop:
    case SYS_semtimedop:
    case SYS_flock:
      return true;
    default:
      return false;
  }
}

}  // namespace gcm::os

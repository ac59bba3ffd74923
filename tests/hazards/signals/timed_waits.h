// Calls with a timeout that a signal interrupts whatever SA_RESTART says.
//
// Each waits for something that never happens. It returns 0 on timeout, or else -1 and sets errno.
#pragma once

#include "case.h"
#include "loopback.h"

#include <linux/futex.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/select.h>
#include <sys/syscall.h>

static int idle_poller, idle_listener, idle_ends[2];
static sigset_t no_signals, unsent_signal;

static inline void prepare_timed_waits() {
  MUST((idle_poller = epoll_create1(0)) >= 0);
  idle_listener = listen_on_loopback();
  connect_over_loopback(idle_ends);
  sigemptyset(&no_signals);
  unsent_signal = block_signal(SIGUSR2);
}

#define TIMESPEC(ms) (&(struct timespec){(ms) / 1000, (ms) % 1000 * 1'000'000L})
#define TIMEVAL(ms) (&(struct timeval){(ms) / 1000, (ms) % 1000 * 1000L})

static inline int timed_out_with(int error, long result) {
  return result == -1 && errno == error ? 0 : -1;
}

static inline int with_timeout(int socket, int ms) {
  MUST(setsockopt(socket, SOL_SOCKET, SO_RCVTIMEO, TIMEVAL(ms), sizeof(struct timeval)) == 0);
  return socket;
}

static inline int in_nanosleep(int ms) { return nanosleep(TIMESPEC(ms), nullptr); }
static inline int in_poll(int ms) { return poll(nullptr, 0, ms); }
static inline int in_ppoll(int ms) { return ppoll(nullptr, 0, TIMESPEC(ms), &no_signals); }
static inline int in_select(int ms) { return select(0, nullptr, nullptr, nullptr, TIMEVAL(ms)); }
static inline int in_raw_poll(int ms) { return (int)syscall(SYS_poll, nullptr, 0L, ms); }

static inline int in_clock_nanosleep(int ms) {
  return (errno = clock_nanosleep(CLOCK_MONOTONIC, 0, TIMESPEC(ms), nullptr)) ? -1 : 0;
}

static inline int in_absolute_clock_nanosleep(int ms) {
  long end = (long)(get_time() * 1000) + 1 + ms;
  return (errno = clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, TIMESPEC(end), nullptr)) ? -1 : 0;
}

static inline int in_pselect(int ms) {
  return pselect(0, nullptr, nullptr, nullptr, TIMESPEC(ms), &no_signals);
}
static inline int in_epoll_wait(int ms) {
  return epoll_wait(idle_poller, &(struct epoll_event){}, 1, ms);
}
static inline int in_epoll_pwait(int ms) {
  return epoll_pwait(idle_poller, &(struct epoll_event){}, 1, ms, &no_signals);
}
static inline int in_sigtimedwait(int ms) {
  return timed_out_with(EAGAIN, sigtimedwait(&unsent_signal, nullptr, TIMESPEC(ms)));
}

static inline int in_raw_futex(int ms) {
  return timed_out_with(ETIMEDOUT,
                        syscall(SYS_futex, &(int){}, FUTEX_WAIT_PRIVATE, 0, TIMESPEC(ms)));
}

static inline int in_recv(int ms) {
  return timed_out_with(EAGAIN, recv(with_timeout(idle_ends[0], ms), &(char){}, 1, 0));
}
static inline int in_read(int ms) {
  return timed_out_with(EAGAIN, read(with_timeout(idle_ends[1], ms), &(char){}, 1));
}
static inline int in_accept(int ms) {
  return timed_out_with(EAGAIN, accept(with_timeout(idle_listener, ms), nullptr, nullptr));
}

struct timed_wait {
  const char* name;
  int (*call)(int ms);
};

static const struct timed_wait TIMED_WAITS[] = {
    {"nanosleep", in_nanosleep},
    {"clock_nanosleep", in_clock_nanosleep},
    {"clock_nanosleep(TIMER_ABSTIME)", in_absolute_clock_nanosleep},
    {"poll", in_poll},
    {"ppoll", in_ppoll},
    {"select", in_select},
    {"pselect", in_pselect},
    {"epoll_wait", in_epoll_wait},
    {"epoll_pwait", in_epoll_pwait},
    {"sigtimedwait", in_sigtimedwait},
    {"syscall(SYS_poll)", in_raw_poll},
    {"syscall(SYS_futex)", in_raw_futex},
    {"recv", in_recv},
    {"read", in_read},
    {"accept", in_accept},
};

// Runs `body` on one thread for each wait, which is its argument.
static inline void run_on_every_wait(void* (*body)(void* wait)) {
  pthread_t threads[COUNT_OF(TIMED_WAITS)];
  for (size_t i = 0; i < COUNT_OF(threads); i++)
    threads[i] = start_thread(body, (void*)&TIMED_WAITS[i]);
  for (size_t i = 0; i < COUNT_OF(threads); i++) join_thread(threads[i]);
}

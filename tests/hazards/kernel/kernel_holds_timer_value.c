// Blocks held only as the sigval of POSIX timers survive.
#include "case.h"

constexpr size_t TIMERS = 64;

OPAQUE timer_t new_timer(size_t id) {
  struct sigevent event = {.sigev_notify = SIGEV_SIGNAL,
                           .sigev_signo = SIGRTMIN,
                           .sigev_value.sival_ptr = allocate_canary(id)};
  timer_t timer;
  MUST(timer_create(CLOCK_MONOTONIC, &event, &timer) == 0);
  return timer;
}

int main() {
  sigset_t signals = block_signal(SIGRTMIN);
  timer_t timers[TIMERS];
  for (size_t i = 0; i < TIMERS; i++) timers[i] = new_timer(i);
  leak_bytes(LEAK_BYTES);
  for (size_t i = 0; i < TIMERS; i++) {
    siginfo_t info;
    MUST(timer_settime(timers[i], 0, &(struct itimerspec){.it_value.tv_nsec = 1}, nullptr) == 0);
    MUST(sigwaitinfo(&signals, &info) == SIGRTMIN);
    check_canary(info.si_value.sival_ptr, i);
  }
}

// Threads that libc starts itself, here for a SIGEV_THREAD timer, can allocate and hold blocks.
#include "case.h"

static atomic_bool done;

static void on_expiry(union sigval) {
  expect_usual_roots_hold(LEAK_BYTES);
  done = true;
}

int main() {
  void* slots[CANARY_COUNT];
  allocate_canaries(slots, CANARY_COUNT);
  struct sigevent event = {.sigev_notify = SIGEV_THREAD, .sigev_notify_function = on_expiry};
  timer_t timer;
  MUST(timer_create(CLOCK_MONOTONIC, &event, &timer) == 0);
  MUST(timer_settime(timer, 0, &(struct itimerspec){.it_value.tv_nsec = 1}, nullptr) == 0);
  while (!done) usleep(1000);
  check_canaries(slots, CANARY_COUNT);
}

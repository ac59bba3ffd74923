// backtrace() in a handler reaches the interrupted code, as crash reporters and profilers need.
#include "case.h"

#include <execinfo.h>

static void* _Atomic expected_frame;
static atomic_long traces;

static void handle_signal(int) {
  void* frames[64];
  int depth = backtrace(frames, COUNT_OF(frames)), at = 0;
  while (at < depth && frames[at] != expected_frame) at++;
  EXPECT(at < depth, "the backtrace ends after %d frames, short of the interrupted code", depth);
  traces++;
}

[[noreturn]] OPAQUE void wait_forever() {
  expected_frame = __builtin_return_address(0);
  for (;;) pause();
}

static void* run_waiting_thread(void*) { wait_forever(); }

int main() {
  MUST(backtrace(&(void*){}, 1) == 1);  // The first call loads libgcc, which a handler must not.
  MUST(sigaction(SIGUSR1, &(struct sigaction){.sa_handler = handle_signal}, nullptr) == 0);
  pthread_t thread = start_thread(run_waiting_thread, nullptr);
  while (!expected_frame) usleep(50);
  pthread_t leaking_thread = start_leaking_thread();
  for (long sent = 1; is_leaking; sent++) {
    MUST(pthread_kill(thread, SIGUSR1) == 0);
    while (traces < sent) usleep(50);
  }
  join_thread(leaking_thread);
}

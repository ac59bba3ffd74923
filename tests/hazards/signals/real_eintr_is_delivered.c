// The program's own signals still interrupt its waits during collections.
#include "case.h"

#include <poll.h>

static atomic_long sent, handled, interrupted;

static void handle_signal(int) { handled++; }

static void* keep_waiting(void*) {
  sigset_t none;
  sigemptyset(&none);
  for (;;) {
    int result = ppoll(nullptr, 0, &(struct timespec){.tv_sec = 5}, &none);
    EXPECT(result == -1 && errno == EINTR, "the signal did not interrupt ppoll");
    interrupted = handled;
  }
}

int main() {
  block_signal(SIGUSR1);  // Outside ppoll only, so that no signal can slip in between two calls.
  MUST(sigaction(SIGUSR1, &(struct sigaction){.sa_handler = handle_signal}, nullptr) == 0);

  pthread_t leaking_thread = start_leaking_thread(), waiter = start_thread(keep_waiting, nullptr);
  while (is_leaking) {
    sent++;
    MUST(pthread_kill(waiter, SIGUSR1) == 0);
    while (interrupted < sent) usleep(50);
  }
  join_thread(leaking_thread);
}

// Exceptions thrown by a handler, and cancellation, unwind a waiting thread during collections.
#include "case.h"

#include <poll.h>

namespace {

struct Interrupted {};

atomic_int waiting, unwound, caught;

struct CountsUnwinding {
  ~CountsUnwinding() { unwound++; }
};

void handler(int) { throw Interrupted{}; }

// Signals arrive only inside ppoll, where the compiler expects exceptions.
void* wait_until_unwound(void*) {
  sigset_t none;
  sigemptyset(&none);
  try {
    CountsUnwinding guard;
    waiting++;
    ppoll(nullptr, 0, nullptr, &none);
    FAIL("ppoll returned: %m");
  } catch (const Interrupted&) {
    caught++;
  }
  return nullptr;
}

pthread_t start_waiter() {
  int before = waiting;
  pthread_t thread = start_thread(wait_until_unwound, nullptr);
  do usleep(500);
  while (waiting == before);
  return thread;
}

}  // namespace

int main() {
  block_signal(SIGUSR1);
  struct sigaction action = {};
  action.sa_handler = handler;
  MUST(sigaction(SIGUSR1, &action, nullptr) == 0);
  pthread_t leaking_thread = start_leaking_thread();
  for (int round = 1; is_leaking; round++) {
    pthread_t thread = start_waiter();
    MUST(pthread_kill(thread, SIGUSR1) == 0);
    join_thread(thread);
    EXPECT(caught == round, "the exception was not caught");

    thread = start_waiter();
    MUST(pthread_cancel(thread) == 0);
    EXPECT(join_thread(thread) == PTHREAD_CANCELED, "the cancellation was lost");
    EXPECT(unwound == 2 * round, "a destructor did not run");
  }
  join_thread(leaking_thread);
}

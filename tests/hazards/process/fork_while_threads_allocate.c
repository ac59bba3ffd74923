// After a fork at any point of a collection, parent and child both allocate and keep live blocks.
#include "case.h"

int main() {
  void* slots[CANARY_COUNT];
  allocate_canaries(slots, CANARY_COUNT);
  pthread_t leaking_thread = start_leaking_thread();
  pid_t long_lived = 0;
  for (int forks = 0; is_leaking || forks <= 4; forks++) {
    bool stays = forks == 4;
    pid_t child = fork();
    if (child == 0) {
      expect_usual_roots_hold(stays ? LEAK_BYTES / 2 : MIB);
      check_canaries(slots, CANARY_COUNT);
      _exit(0);
    }
    if (stays)
      long_lived = child;
    else
      expect_child_succeeds(child);
    usleep(20'000);
  }
  expect_child_succeeds(long_lived);
  join_thread(leaking_thread);
  check_canaries(slots, CANARY_COUNT);
}

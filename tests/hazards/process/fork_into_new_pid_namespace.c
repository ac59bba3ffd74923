// A child in a new PID namespace, whose ids differ from those in /proc, keeps its threads' blocks.
#include "case.h"

#include <sched.h>

int main() {
  leak_bytes(LEAK_BYTES / 4);
  if (unshare(CLONE_NEWPID) != 0) SKIP("cannot make a PID namespace: %m");
  pid_t child = fork();
  if (child == 0) {
    void* slots[CANARY_COUNT];
    allocate_canaries(slots, CANARY_COUNT);
    join_thread(start_leaking_thread());
    check_canaries(slots, CANARY_COUNT);
    _exit(0);
  }
  expect_child_succeeds(child);
  expect_usual_roots_hold(LEAK_BYTES / 2);  // From here on, this process cannot start threads.
}

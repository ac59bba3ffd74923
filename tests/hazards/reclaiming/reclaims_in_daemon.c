// A daemon, made by two forks with a new session and no descriptors, keeps blocks and reclaims.
#include "case.h"

#include <sys/prctl.h>

static void run_daemon(void* const* slots) {
  alarm(50);  // In its own session, it is out of the test runner's reach.
  MUST(chdir("/") == 0);
  closefrom(3);
  expect_leak_is_bounded(leak_small_blocks);
  check_canaries(slots, CANARY_COUNT);
}

int main() {
  void* slots[CANARY_COUNT];
  allocate_canaries(slots, CANARY_COUNT);
  leak_bytes(LEAK_BYTES / 4);
  MUST(prctl(PR_SET_CHILD_SUBREAPER, 1) == 0);
  pid_t child = fork();
  if (child == 0) {
    MUST(daemon(true, true) == 0);
    run_daemon(slots);
    _exit(0);
  }
  expect_child_succeeds(child);
  siginfo_t orphan;
  MUST(waitid(P_ALL, 0, &orphan, WEXITED | WNOWAIT) == 0);
  expect_child_succeeds(orphan.si_pid);
}

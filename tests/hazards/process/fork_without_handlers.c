// A single-threaded program may allocate after _Fork or the system call, which run no fork
// handlers.
#include "case.h"

#include <sys/syscall.h>

static pid_t fork_by_syscall() { return (pid_t)syscall(SYS_fork); }

int main() {
  allocate_long_live_list();
  void* slots[CANARY_COUNT];
  allocate_canaries(slots, CANARY_COUNT);
  pid_t (*const ways[])() = {_Fork, fork_by_syscall};
  for (size_t i = 0; i < COUNT_OF(ways); i++) {
    leak_bytes(LEAK_BYTES / 4);
    pid_t child = ways[i]();
    expect_usual_roots_hold(LEAK_BYTES / 4);
    check_canaries(slots, CANARY_COUNT);
    if (child == 0) _exit(0);
    expect_child_succeeds(child);
  }
}

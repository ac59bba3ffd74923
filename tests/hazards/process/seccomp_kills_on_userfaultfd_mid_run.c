// A program that installs a filter that kills on userfaultfd lives on, and so do its children.
#include "seccomp.h"

static void run_filtered(enum filter_scope scope, size_t initial_leak_bytes) {
  leak_bytes(initial_leak_bytes);
  filter_userfaultfd(SECCOMP_RET_KILL_PROCESS, scope);
  allocate_long_live_list();
  closefrom(3);  // Invites the collector to open a new userfaultfd, as does the fork.
  pid_t child = fork();
  expect_usual_roots_hold(LEAK_BYTES / 4);
  if (child != 0) expect_child_succeeds(child);
}

int main() {
  for (int variant = 0; variant < 4; variant++) {
    pid_t child = fork();
    if (child == 0) {
      run_filtered(variant % 2 ? THIS_THREAD_BY_PRCTL : ALL_THREADS_BY_SYSCALL,
                   variant / 2 ? LEAK_BYTES / 4 : 0);
      _exit(0);
    }
    expect_child_succeeds(child);
  }
}

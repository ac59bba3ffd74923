// A handler that interrupts the allocator forks, and one that interrupts write leaves by
// siglongjmp.
#include "case.h"

#include <setjmp.h>
#include <sys/time.h>

static sigjmp_buf jump_target;
static volatile sig_atomic_t fork_count, jump_count;

static void fork_and_wait(int) {
  int saved_errno = errno, status;
  pid_t child = fork();
  if (child == 0) _exit(0);
  MUST(waitpid(child, &status, 0) == child && status == 0);
  fork_count++;
  errno = saved_errno;
}

static void jump(int) {
  jump_count++;
  siglongjmp(jump_target, 1);
}

static void arm_timer(long microseconds) {
  MUST(setitimer(ITIMER_REAL, &(struct itimerval){.it_value = {0, microseconds}}, nullptr) == 0);
}

int main() {
  MUST(signal(SIGALRM, fork_and_wait) != SIG_ERR);
  while (fork_count < 100) {
    int initial_count = fork_count;
    arm_timer(50 + fork_count);
    while (fork_count == initial_count) free(malloc(MIB));  // Mostly under the heap's locks.
  }

  static int ends[2];
  MUST(pipe(ends) == 0 && signal(SIGALRM, jump) != SIG_ERR);
  static void* block;
  block = malloc(1);
  sigsetjmp(jump_target, true);
  if (jump_count < 500) {
    arm_timer(50);
    for (;;)
      MUST(write(ends[1], &block, sizeof block) > 0 && read(ends[0], &block, sizeof block) > 0);
  }
  expect_usual_roots_hold(CYCLE_BYTES);
}

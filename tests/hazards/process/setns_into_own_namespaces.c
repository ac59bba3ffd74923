// A single-threaded program can still call setns, which refuses threaded ones, after heavy
// allocation.
#include "case.h"

#include <fcntl.h>
#include <sched.h>
#include <sys/syscall.h>

static void expect_entered(long result) {
  if (result == 0) return;
  EXPECT(errno != EINVAL && errno != EUSERS, "setns failed, as it does with threads: %m");
  SKIP("setns is not allowed here: %m");
}

int main() {
  allocate_long_live_list();
  int mounts = open("/proc/self/ns/mnt", O_RDONLY);
  if (mounts < 0) SKIP("this kernel has no mount namespaces");
  expect_usual_roots_hold(LEAK_BYTES / 2);
  expect_entered(setns(mounts, CLONE_NEWNS));
  expect_usual_roots_hold(LEAK_BYTES / 2);
  expect_entered(syscall(SYS_setns, mounts, CLONE_NEWNS));
  expect_usual_roots_hold(LEAK_BYTES / 4);
}

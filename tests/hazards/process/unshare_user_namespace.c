// A single-threaded program can still unshare(CLONE_NEWUSER) after heavy allocation.
#include "case.h"

#include <sched.h>

int main() {
  if (access("/proc/self/ns/user", F_OK) != 0) SKIP("this kernel has no user namespaces");
  expect_usual_roots_hold(LEAK_BYTES / 2);
  if (unshare(CLONE_NEWUSER) != 0) {
    // EINVAL means extra threads. Other errors are the system's policy, with any allocator.
    EXPECT(errno != EINVAL, "unshare failed: the process is no longer single-threaded");
    SKIP("user namespaces are not allowed here: %m");
  }
  expect_usual_roots_hold(LEAK_BYTES / 2);
}

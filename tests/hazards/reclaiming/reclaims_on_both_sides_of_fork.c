// After a threaded program forks, leaks stay bounded in the child and in the parent.
#include "case.h"

[[noreturn]] static void* idle(void*) {
  for (;;) pause();
}

int main() {
  start_thread(idle, nullptr);
  leak_bytes(LEAK_BYTES / 4);
  pid_t child = fork();
  if (child != 0) expect_child_succeeds(child);
  expect_leak_is_bounded(leak_small_blocks);
}

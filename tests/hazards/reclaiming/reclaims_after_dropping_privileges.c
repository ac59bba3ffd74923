// Leaks stay bounded after setuid, which makes /proc/self/pagemap and /proc/self/mem unopenable.
#include "case.h"

int main() {
  if (setgid(65534) != 0 || setuid(65534) != 0) SKIP("cannot change user: %m");
  expect_leak_is_bounded(leak_small_blocks);
}

// Leaks stay bounded where seccomp denies userfaultfd, as container runtimes commonly do.
#include "seccomp.h"

int main(int argc, char** argv) {
  if (argc == 1) {
    deny_userfaultfd();
    restart_case(argv);
  }
  expect_leak_is_bounded(leak_small_blocks);
}

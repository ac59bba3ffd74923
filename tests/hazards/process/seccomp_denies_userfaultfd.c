// Live blocks survive when seccomp denies userfaultfd with EPERM, from mid-run or from the start.
#include "seccomp.h"

int main(int argc, char** argv) {
  if (argc == 1) deny_userfaultfd();
  expect_usual_roots_hold(LEAK_BYTES / 2);
  if (argc == 1) restart_case(argv);
}

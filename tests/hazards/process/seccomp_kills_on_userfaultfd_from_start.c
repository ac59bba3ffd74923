// A program started under a filter that kills on userfaultfd, as by systemd, keeps live blocks.
#include "seccomp.h"

int main(int argc, char** argv) {
  if (argc == 1) {
    filter_userfaultfd(SECCOMP_RET_KILL_PROCESS, THIS_THREAD_BY_PRCTL);
    restart_case(argv);
  }
  allocate_long_live_list();
  expect_usual_roots_hold(LEAK_BYTES);
}

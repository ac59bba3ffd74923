// A program that confines itself to the system calls of glibc's malloc, as sshd does, lives on.
#include "seccomp.h"

static const uint32_t ALLOWED[] = {SYS_brk,           SYS_mmap,    SYS_munmap,       SYS_mremap,
                                   SYS_mprotect,      SYS_madvise, SYS_futex,        SYS_getrandom,
                                   SYS_clock_gettime, SYS_write,   SYS_rt_sigreturn, SYS_exit,
                                   SYS_exit_group};

int main() {
  const enum filter_scope scopes[] = {THIS_THREAD_BY_PRCTL, ALL_THREADS_BY_SYSCALL};
  for (size_t i = 0; i < COUNT_OF(scopes); i++) {
    pid_t child = fork();
    if (child == 0) {
      allocate_long_live_list();
      leak_bytes(LEAK_BYTES / 4);
      allow_only(ALLOWED, COUNT_OF(ALLOWED), scopes[i]);
      expect_usual_roots_hold(LEAK_BYTES / 2);
      free(allocate_filled(16 * MIB));
      exit(0);
    }
    expect_child_succeeds(child);
  }
}

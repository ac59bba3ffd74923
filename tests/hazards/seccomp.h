// Seccomp filters like those of container runtimes and service managers.
#pragma once

#include "case.h"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <linux/userfaultfd.h>
#include <stddef.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

// Programs install filters in both ways: libseccomp makes the system call, others use prctl.
enum filter_scope { THIS_THREAD_BY_PRCTL, ALL_THREADS_BY_SYSCALL };

static inline void install_filter(struct sock_filter* rules, size_t count,
                                  enum filter_scope scope) {
  struct sock_fprog filter = {(unsigned short)count, rules};
  if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0) SKIP("cannot give up new privileges: %m");
  long result = scope == THIS_THREAD_BY_PRCTL ? prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter)
                                              : syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER,
                                                        SECCOMP_FILTER_FLAG_TSYNC, &filter);
  if (result < 0) SKIP("cannot install a seccomp filter: %m");
  EXPECT(result == 0, "thread %ld did not take the filter", result);
}

// Allows every system call except `number`, which gets `action`.
static inline void deny_system_call(unsigned number, uint32_t action) {
  struct sock_filter rules[] = {
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, number, 0, 1),
      BPF_STMT(BPF_RET | BPF_K, action),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
  };
  install_filter(rules, COUNT_OF(rules), THIS_THREAD_BY_PRCTL);
}

// Answers both the system call and the ioctl of /dev/userfaultfd with `verdict`.
static inline void filter_userfaultfd(uint32_t verdict, enum filter_scope scope) {
  struct sock_filter rules[] = {
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_userfaultfd, 3, 0),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_ioctl, 0, 3),
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args[1])),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, USERFAULTFD_IOC_NEW, 0, 1),
      BPF_STMT(BPF_RET | BPF_K, verdict),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
  };
  install_filter(rules, COUNT_OF(rules), scope);
}

static inline void deny_userfaultfd() {
  filter_userfaultfd(SECCOMP_RET_ERRNO | EPERM, THIS_THREAD_BY_PRCTL);
  MUST(syscall(SYS_userfaultfd, UFFD_USER_MODE_ONLY) == -1 && errno == EPERM);
}

// Any system call that is not listed kills the process.
static inline void allow_only(const uint32_t* calls, size_t count, enum filter_scope scope) {
  struct sock_filter rules[128];
  MUST(2 * count + 2 <= COUNT_OF(rules));
  struct sock_filter* rule = rules;
  *rule++ =
      (struct sock_filter)BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr));
  for (size_t i = 0; i < count; i++) {
    *rule++ = (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, calls[i], 0, 1);
    *rule++ = (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW);
  }
  *rule++ = (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS);
  install_filter(rules, (size_t)(rule - rules), scope);
}

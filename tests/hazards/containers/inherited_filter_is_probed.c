// Under an inherited filter that kills on some optional call, cycles complete, are concurrent
// unless that call is userfaultfd, and the program sees no trace of the probe.
#include "seccomp.h"

#include <fcntl.h>

static const unsigned DENIED_CALLS[] = {SYS_reboot, SYS_userfaultfd, SYS_mincore,
                                        SYS_process_vm_writev};

static void report_signal(int number) { FAIL("the program received signal %d", number); }

static void run_under_filter(bool expects_concurrency) {
  signal(SIGCHLD, report_signal);
  signal(SIGSYS, report_signal);
  void** shared = map_anonymous(2 * MIB, MAP_SHARED);
  allocate_canaries(shared, CANARY_COUNT);
  allocate_long_live_list();
  expect_usual_roots_hold(CYCLE_BYTES);
  check_canaries(shared, CANARY_COUNT);
  EXPECT(waitpid(-1, nullptr, WNOHANG) == -1 && errno == ECHILD, "the program has a child");
  const char* reason = get_collector_stats ? get_collector_stats().why_not_concurrent : nullptr;
  EXPECT(!expects_concurrency || !reason || !strstr(reason, "seccomp"), "not concurrent: %s",
         reason);
}

int main(int argc, char** argv) {
  if (argc == 2) {
    run_under_filter(getenv("EXPECTS_CONCURRENCY"));
    return 0;
  }
  // The case itself may run under a filter.
  if (syscall(SYS_userfaultfd, O_CLOEXEC | UFFD_USER_MODE_ONLY) >= 0)
    setenv("EXPECTS_CONCURRENCY", "", 1);
  for (size_t i = 0; i < COUNT_OF(DENIED_CALLS); i++) {
    pid_t child = fork();
    if (child == 0) {
      if (DENIED_CALLS[i] == SYS_userfaultfd) unsetenv("EXPECTS_CONCURRENCY");
      deny_system_call(DENIED_CALLS[i], i % 2 ? SECCOMP_RET_TRAP : SECCOMP_RET_KILL_PROCESS);
      restart_case(argv);
    }
    expect_child_succeeds(child);
  }
}

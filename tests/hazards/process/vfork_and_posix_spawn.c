// vfork and posix_spawn work during collections, and wait() finds no children but the program's.
#include "case.h"

#include <spawn.h>

OPAQUE pid_t start_with_vfork(char** arguments) {
  pid_t child = vfork();
  if (child == 0) {
    usleep(2000);  // Meanwhile the parent thread cannot take a signal.
    execv(arguments[0], arguments);
    _exit(127);
  }
  return child;
}

int main(int argc, char** argv) {
  if (argc > 1) return 0;
  char* arguments[] = {argv[0], "child", nullptr};
  void* slots[CANARY_COUNT];
  allocate_canaries(slots, CANARY_COUNT);
  pthread_t leaking_thread = start_leaking_thread();
  while (is_leaking) {
    pid_t child;
    MUST((errno = posix_spawn(&child, argv[0], nullptr, nullptr, arguments, environ)) == 0);
    expect_child_succeeds(child);
    expect_child_succeeds(start_with_vfork(arguments));
  }
  join_thread(leaking_thread);
  check_canaries(slots, CANARY_COUNT);
  EXPECT(wait4(-1, nullptr, WNOHANG, nullptr) == -1 && errno == ECHILD, "a foreign child exists");
}

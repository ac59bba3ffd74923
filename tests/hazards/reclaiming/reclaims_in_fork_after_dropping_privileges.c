// A child forked after setuid, which cannot open its own /proc files, keeps blocks and reclaims.
#include "case.h"

int main() {
  leak_bytes(LEAK_BYTES / 4);
  if (setgid(65534) != 0 || setuid(65534) != 0) SKIP("cannot change user: %m");
  pid_t child = fork();
  if (child == 0) {
    void** slots = map_anonymous(64 * KIB, MAP_PRIVATE);
    allocate_canaries(slots, CANARY_COUNT);
    expect_leak_is_bounded(leak_small_blocks);
    check_canaries(slots, CANARY_COUNT);
    _exit(0);
  }
  expect_child_succeeds(child);
}

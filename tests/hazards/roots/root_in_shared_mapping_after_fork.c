// A shared mapping holds blocks in a forked child, where its pages look untouched.
#include "case.h"

int main() {
  void** slots = map_anonymous(64 * KIB, MAP_SHARED);
  allocate_canaries(slots, CANARY_COUNT);
  leak_bytes(LEAK_BYTES / 4);
  pid_t child = fork();
  leak_bytes(LEAK_BYTES / 2);
  check_canaries(slots, CANARY_COUNT);
  if (child != 0) expect_child_succeeds(child);
}

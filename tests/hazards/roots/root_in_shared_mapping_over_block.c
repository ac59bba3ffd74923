// Pointers survive that another process has stored in shared memory which is mapped over a block.
#include "case.h"

int main() {
  static void* staged[CANARY_COUNT];
  void** slots = aligned_alloc(4 * KIB, MIB);
  MUST(mmap(slots, MIB, PROT_READ | PROT_WRITE, MAP_FIXED | MAP_SHARED | MAP_ANONYMOUS, -1, 0) ==
       slots);
  allocate_long_live_list();
  leak_bytes(CYCLE_BYTES);
  allocate_canaries(staged, CANARY_COUNT);
  pid_t child = fork();
  if (child == 0) {
    memcpy(slots, staged, sizeof staged);
    _exit(0);
  }
  expect_child_succeeds(child);
  explicit_bzero(staged, sizeof staged);
  leak_bytes(LEAK_BYTES / 2);
  check_canaries(slots, CANARY_COUNT);
}

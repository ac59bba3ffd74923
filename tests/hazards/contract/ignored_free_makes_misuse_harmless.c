// With free=ignore, use after free and double free do no harm, and freed memory is still reclaimed.
#include "misuse.h"

static void allocate_and_free() {
  for (size_t freed = 0; freed < MIB; freed += BLOCK) free(allocate_filled(BLOCK));
}

int main(int argc, char** argv) {
  if (argc == 1) restart_with_option(argv, "free=ignore");
  void* slots[CANARY_COUNT];
  allocate_canaries(slots, CANARY_COUNT);
  for (size_t i = 0; i < CANARY_COUNT; i++) {
    if (i % 2) MUST(realloc(hide_from_optimizer(slots[i]), 16 * BLOCK));
    free(hide_from_optimizer(slots[i]));
    free(hide_from_optimizer(slots[i]));
  }
  expect_leak_is_bounded(allocate_and_free);
  check_canaries(slots, CANARY_COUNT);
}

// A case fails if no cycle completes while it leaks, in one step or in many.
#include "case.h"

static void leak_without_cycles(size_t step) {
  void (*disable_collector)(void) = dlsym(RTLD_DEFAULT, "gcm_hold_off");
  disable_collector();
  for (size_t leaked = 0; leaked < CYCLE_BYTES; leaked += step) leak_sized_blocks(step, MIB);
}

int main() {
  const size_t steps[] = {MIB, CYCLE_BYTES};
  for (size_t i = 0; i < COUNT_OF(steps); i++)
    expect_child_fails("a leak", leak_without_cycles, steps[i], W_EXITCODE(1, 0),
                       "no cycle completed");
}

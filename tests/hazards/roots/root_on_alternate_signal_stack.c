// Blocks held by a handler on a sigaltstack, or by the stack that it interrupted, survive.
#include "case.h"

static void handler(int) {
  void* slots[CANARY_COUNT];
  expect_slots_hold(slots);  // Allocating is allowed here: the signal comes from raise().
}

int main() {
  stack_t stack = {.ss_sp = map_anonymous(256 * KIB, MAP_PRIVATE), .ss_size = 256 * KIB};
  MUST(sigaltstack(&stack, nullptr) == 0);
  struct sigaction action = {.sa_handler = handler, .sa_flags = SA_ONSTACK};
  MUST(sigaction(SIGUSR1, &action, nullptr) == 0);

  void* slots[CANARY_COUNT];
  allocate_canaries(slots, CANARY_COUNT);
  raise(SIGUSR1);
  check_canaries(slots, CANARY_COUNT);
}

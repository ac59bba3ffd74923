// A handler that runs in a local array leaves the interrupted frames below the stack pointer.
#include "case.h"

// Allocating is allowed here: the signal comes from raise().
static void handler(int) {
  leak_bytes(LEAK_BYTES / 4);
  join_thread(start_leaking_thread());
}

OPAQUE void hold_and_raise() {
  void* slots[CANARY_COUNT];
  allocate_canaries(slots, CANARY_COUNT);
  MUST(raise(SIGUSR1) == 0);
  check_canaries(slots, CANARY_COUNT);
}

OPAQUE void* lend_stack(void*) {
  char stack[256 * KIB];
  MUST(sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, nullptr) == 0);
  hold_and_raise();
  MUST(sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, nullptr) == 0);
  return nullptr;
}

int main() {
  struct sigaction action = {.sa_handler = handler, .sa_flags = SA_ONSTACK};
  MUST(sigaction(SIGUSR1, &action, nullptr) == 0);
  lend_stack(nullptr);
  join_thread(start_thread(lend_stack, nullptr));
}

// A coroutine that runs in a local array leaves live frames below the stack pointer.
#include "case.h"

#include <ucontext.h>

static ucontext_t suspended, coroutine;

// The thread first collects by itself, then is stopped by another.
static void run_coroutine() {
  leak_bytes(LEAK_BYTES / 4);
  join_thread(start_leaking_thread());
}

OPAQUE void hold_and_switch() {
  void* slots[CANARY_COUNT];
  allocate_canaries(slots, CANARY_COUNT);
  MUST(swapcontext(&suspended, &coroutine) == 0);
  check_canaries(slots, CANARY_COUNT);
}

OPAQUE void* lend_stack(void*) {
  char stack[256 * KIB];
  MUST(getcontext(&coroutine) == 0);
  coroutine.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
  coroutine.uc_link = &suspended;
  makecontext(&coroutine, run_coroutine, 0);
  hold_and_switch();
  return nullptr;
}

int main() {
  lend_stack(nullptr);
  join_thread(start_thread(lend_stack, nullptr));
}

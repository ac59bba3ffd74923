// Blocks held by makecontext stacks from mmap, running or not, or by the main stack, survive.
#include "case.h"

#include <ucontext.h>

constexpr size_t STACK = 256 * KIB;
constexpr int COROUTINES = 8;

static ucontext_t scheduler, coroutines[COROUTINES];

static void coroutine(int index) {
  void* slots[CANARY_COUNT];
  allocate_canaries(slots, CANARY_COUNT);
  MUST(swapcontext(&coroutines[index], &scheduler) == 0);
  leak_bytes(LEAK_BYTES / COROUTINES);
  check_canaries(slots, CANARY_COUNT);
}

OPAQUE void create(int index) {
  ucontext_t* context = &coroutines[index];
  MUST(getcontext(context) == 0);
  context->uc_stack =
      (stack_t){.ss_sp = map_anonymous(STACK, MAP_PRIVATE | MAP_STACK), .ss_size = STACK};
  context->uc_link = &scheduler;
  makecontext(context, (void (*)())coroutine, 1, index);
}

int main() {
  void* slots[CANARY_COUNT];
  allocate_canaries(slots, CANARY_COUNT);
  for (int i = 0; i < COROUTINES; i++) create(i);
  for (int turn = 0; turn < 2 * COROUTINES; turn++)
    MUST(swapcontext(&scheduler, &coroutines[turn % COROUTINES]) == 0);
  check_canaries(slots, CANARY_COUNT);
}

// A coroutine's stack from malloc survives when only the mangled rsp of a jmp_buf points to it.
#include "case.h"

#include <setjmp.h>
#include <ucontext.h>

constexpr size_t STACK = 96 * KIB;
constexpr size_t COROUTINES = 32;

static jmp_buf scheduler, suspended[COROUTINES];
static size_t current;

static void coroutine() {
  void* slots[16];
  allocate_canaries(slots, 16);
  if (_setjmp(suspended[current]) != 0) check_canaries(slots, 16);
  _longjmp(scheduler, 1);
}

OPAQUE void enter_new_coroutine() {
  ucontext_t context;
  MUST(getcontext(&context) == 0);
  context.uc_stack = (stack_t){.ss_sp = allocate_filled(STACK), .ss_size = STACK};
  context.uc_link = nullptr;
  makecontext(&context, coroutine, 0);
  // The coroutine would inherit these, and save plain pointers to its stack.
  const int saved_registers[] = {REG_R12, REG_R13, REG_R14, REG_R15, REG_RBX};
  for (size_t i = 0; i < COUNT_OF(saved_registers); i++)
    context.uc_mcontext.gregs[saved_registers[i]] = 0;
  setcontext(&context);
}

int main() {
  for (current = 0; current < COROUTINES; current++)
    if (_setjmp(scheduler) == 0) enter_new_coroutine();
  leak_sized_blocks(LEAK_BYTES / 2, STACK);
  leak_bytes(LEAK_BYTES / 2);
  for (current = 0; current < COROUTINES; current++)
    if (_setjmp(scheduler) == 0) _longjmp(suspended[current], 1);
}

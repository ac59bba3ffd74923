// A coroutine with 2 KiB of stack computes while another thread allocates. The bytes below its
// stack must not change.
#include "case.h"

#include <ucontext.h>

static ucontext_t main_context, coroutine_context;

static void spin_until_leaking_ends(void) {
  while (is_leaking) {
  }
}

int main(void) {
  constexpr size_t STACK_SIZE = 2 * KIB;
  unsigned char* region = allocate_filled(16 * KIB + STACK_SIZE);
  getcontext(&coroutine_context);
  coroutine_context.uc_stack = (stack_t){.ss_sp = region + 16 * KIB, .ss_size = STACK_SIZE};
  coroutine_context.uc_link = &main_context;
  makecontext(&coroutine_context, spin_until_leaking_ends, 0);
  pthread_t thread = start_leaking_thread();
  swapcontext(&main_context, &coroutine_context);
  join_thread(thread);
  for (size_t index = 0; index < 16 * KIB; index++)
    EXPECT(region[index] == 0xdd, "%zu bytes below the stack were overwritten", 16 * KIB - index);
}

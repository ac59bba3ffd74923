// Blocks held only by the YMM registers of a running thread survive, the upper halves too.
#include "case.h"

#define EACH_REGISTER(body) ".irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15\n" body "\n .endr\n"

OPAQUE void* hold(void* slots) {
  // clang-format off
  __asm__ volatile(EACH_REGISTER("vmovdqu 32*\\n(%%rdi), %%ymm\\n")
                   ".set slot, 0\n .rept 64\n"
                   "movq $0, slot(%%rdi)\n .set slot, slot + 8\n .endr\n"
                   AWAIT_RELEASE
                   EACH_REGISTER("vmovdqu %%ymm\\n, 32*\\n(%%rdi)")
                   "vzeroupper"
                   : [state] "+m"(hold_state)
                   : "D"(slots)
                   : "memory");
  // clang-format on
  return nullptr;
}

int main() {
  if (!__builtin_cpu_supports("avx")) SKIP("this processor has no AVX");
  expect_thread_holds(hold, 64);
}

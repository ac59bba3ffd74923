// Blocks held only by the XMM registers of a running thread survive.
#include "case.h"

#define EACH_REGISTER(body) ".irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15\n" body "\n .endr\n"

OPAQUE void* hold(void* slots) {
  // clang-format off
  __asm__ volatile(EACH_REGISTER("movdqu 16*\\n(%%rdi), %%xmm\\n")
                   ".set slot, 0\n .rept 32\n"
                   "movq $0, slot(%%rdi)\n .set slot, slot + 8\n .endr\n"
                   AWAIT_RELEASE
                   EACH_REGISTER("movdqu %%xmm\\n, 16*\\n(%%rdi)")
                   : [state] "+m"(hold_state)
                   : "D"(slots)
                   : "memory");
  // clang-format on
  return nullptr;
}

int main() { expect_thread_holds(hold, 32); }

// Blocks held only by the 128 bytes below a running thread's stack pointer survive.
#include "case.h"

#define EACH_SLOT(body) ".irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15\n" body "\n .endr\n"

OPAQUE void* hold(void* slots) {
  // clang-format off
  __asm__ volatile(EACH_SLOT("mov 8*\\n(%%rdi), %%rax; mov %%rax, 8*\\n-128(%%rsp)\n"
                             "movq $0, 8*\\n(%%rdi)")
                   "xor %%eax, %%eax\n"
                   AWAIT_RELEASE
                   EACH_SLOT("mov 8*\\n-128(%%rsp), %%rax; mov %%rax, 8*\\n(%%rdi)")
                   : [state] "+m"(hold_state)
                   : "D"(slots)
                   : "rax", "memory");
  // clang-format on
  return nullptr;
}

int main() { expect_thread_holds(hold, 16); }

// Blocks held only by the general registers of a running thread survive.
#include "case.h"

#define EACH_REGISTER(body)                                                                \
  ".set slot, 0\n .irp r, rax, rbx, rcx, rdx, rsi, rbp, r8, r9, r10, r11, r12, r13, r14, " \
  "r15\n" body "\n .set slot, slot + 8\n .endr\n"

OPAQUE void* hold(void* slots) {
  // clang-format off
  __asm__ volatile(EACH_REGISTER("mov slot(%%rdi), %%\\r; movq $0, slot(%%rdi)")
                   AWAIT_RELEASE
                   EACH_REGISTER("mov %%\\r, slot(%%rdi)")
                   : [state] "+m"(hold_state)
                   : "D"(slots)
                   : "rax", "rbx", "rcx", "rdx", "rsi", "rbp", "r8", "r9", "r10", "r11", "r12",
                     "r13", "r14", "r15", "memory");
  // clang-format on
  return nullptr;
}

int main() { expect_thread_holds(hold, 14); }

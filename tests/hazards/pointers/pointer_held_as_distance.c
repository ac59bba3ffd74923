// A running thread holds blocks only as their distance from another, as glibc's memcmp does.
#include "case.h"

#define EACH_REGISTER(body)                                            \
  ".set slot, 8\n .irp r, rbx, rcx, rdx, rsi, r8, r9, r10, r11\n" body \
  "\n .set slot, slot + 8\n .endr\n"

OPAQUE void* hold(void* slots) {
  // clang-format off
  __asm__ volatile("mov (%%rdi), %%rax\n"
                   EACH_REGISTER("mov slot(%%rdi), %%\\r; sub %%rax, %%\\r; movq $0, slot(%%rdi)")
                   AWAIT_RELEASE
                   EACH_REGISTER("add %%rax, %%\\r; mov %%\\r, slot(%%rdi)")
                   : [state] "+m"(hold_state)
                   : "D"(slots)
                   : "rax", "rbx", "rcx", "rdx", "rsi", "r8", "r9", "r10", "r11", "memory");
  // clang-format on
  return nullptr;
}

int main() { expect_thread_holds(hold, 9); }

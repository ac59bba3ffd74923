// A thread that another one suspends holds only `table - first` and an index, in callee-saved
// registers and at each scale of the addressing modes.
#include "case.h"

OPAQUE void* hold(void* slots) {
  // clang-format off
  __asm__ volatile("mov $1000003, %%r15\n"
                   "mov 0(%%rdi), %%rbx; sub $1000003, %%rbx\n"
                   "mov 8(%%rdi), %%r12; sub $2000006, %%r12\n"
                   "mov 16(%%rdi), %%r13; sub $4000012, %%r13\n"
                   "mov 24(%%rdi), %%r14; sub $8000024, %%r14\n"
                   ".irp offset, 0, 8, 16, 24\n movq $0, \\offset(%%rdi)\n .endr\n"
                   AWAIT_RELEASE
                   "lea (%%rbx,%%r15,1), %%rbx; mov %%rbx, 0(%%rdi)\n"
                   "lea (%%r12,%%r15,2), %%r12; mov %%r12, 8(%%rdi)\n"
                   "lea (%%r13,%%r15,4), %%r13; mov %%r13, 16(%%rdi)\n"
                   "lea (%%r14,%%r15,8), %%r14; mov %%r14, 24(%%rdi)\n"
                   : [state] "+m"(hold_state)
                   : "D"(slots)
                   : "rbx", "r12", "r13", "r14", "r15", "memory");
  // clang-format on
  return nullptr;
}

int main() { expect_thread_holds(hold, 4); }

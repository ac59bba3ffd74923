// Blocks held only by the saved rbp of a jmp_buf, which glibc stores mangled, survive.
#include "case.h"

#include <setjmp.h>

// Coroutines that switch with setjmp and longjmp leave pointers in this state.

constexpr size_t DEPTH = 64;
static jmp_buf saved[DEPTH];

// Puts a new canary in rbp, calls _setjmp(buffer), clears rbp and calls descend(level + 1).
// Returns the rbp that the longjmp restores.
void* hold_in_jmp_buf(size_t level, jmp_buf buffer);
__asm__(
    ".pushsection .text\n"
    "hold_in_jmp_buf:\n"
    "   push %rbp; push %rbx; push %r12\n"
    "   mov %rdi, %rbx; mov %rsi, %r12\n"
    "   call make_canary\n"
    "   mov %rax, %rbp; mov %r12, %rdi\n"
    "   call _setjmp@PLT\n"
    "   test %eax, %eax; jnz 1f\n"
    "   xor %ebp, %ebp\n"
    "   call wipe\n"
    "   lea 1(%rbx), %rdi\n"
    "   call descend\n"
    "1: mov %rbp, %rax\n"
    "   pop %r12; pop %rbx; pop %rbp\n"
    "   ret\n"
    ".popsection");

void* make_canary(size_t id) { return allocate_canary(id); }
void wipe() { clear_stack(); }

void descend(size_t level) {
  if (level == DEPTH)
    leak_bytes(LEAK_BYTES);
  else
    check_canary(hold_in_jmp_buf(level, saved[level]), level);
  if (level > 0) _longjmp(saved[level - 1], 1);
}

int main() { descend(0); }

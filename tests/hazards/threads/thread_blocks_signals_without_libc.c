// A thread that blocks even glibc's private signals cannot be stopped. That hangs nothing, loses
// none of the blocks in its registers, and does it no harm when it unblocks them.
#include "case.h"

#include <sys/syscall.h>

#define EACH_REGISTER(body) ".irp n, 8,9,10,11,12,13,14,15\n" body "\n .endr\n"

static void set_mask_without_libc(uint64_t mask) {
  register long mask_size __asm__("r10") = sizeof mask;
  long result = SYS_rt_sigprocmask;
  __asm__ volatile("syscall"
                   : "+a"(result)
                   : "D"((long)SIG_SETMASK), "S"(&mask), "d"(0L), "r"(mask_size)
                   : "rcx", "r11", "memory");
  MUST(result == 0);
}

OPAQUE void* hold_canaries(void* slots) {
  set_mask_without_libc(UINT64_MAX);
  // clang-format off
  __asm__ volatile(EACH_REGISTER("mov 8*\\n-64(%%rdi), %%r\\n; movq $0, 8*\\n-64(%%rdi)")
                   AWAIT_RELEASE
                   EACH_REGISTER("mov %%r\\n, 8*\\n-64(%%rdi)")
                   : [state] "+m"(hold_state)
                   : "D"(slots)
                   : "r8", "r9", "r10", "r11", "r12", "r13", "r14", "r15", "memory");
  // clang-format on
  set_mask_without_libc(0);
  return nullptr;
}

int main() {
  is_cycle_required = false;
  expect_thread_holds(hold_canaries, 8);
  is_cycle_required = true;
  expect_usual_roots_hold(LEAK_BYTES / 4);
}

// sigaltstack reports only the program's stacks, and SA_ONSTACK handlers run where they would
// without the collector. A pause during a handler does not overrun a small alternate stack.
#include "case.h"

#include <setjmp.h>

constexpr size_t SMALL_SIZE = 8 * KIB;
constexpr size_t MARGIN = 16 * KIB;

[[noreturn]] void __longjmp_chk(sigjmp_buf target, int value);

static sigjmp_buf jump_target;
static char* volatile handler_frame;

static void use_deep_stack(int, siginfo_t* info, void* context) {
  char frame[MIB];
  explicit_bzero(frame, sizeof frame);
  handler_frame = __builtin_frame_address(0);
  MUST(info->si_signo == SIGUSR1 && (char*)context > frame);
}

static void wait_and_jump(int) {
  handler_frame = __builtin_frame_address(0);
  stack_t stack;
  if (sigaltstack(nullptr, &stack) != 0 || stack.ss_size != SMALL_SIZE ||
      stack.ss_flags != SS_ONSTACK)
    _exit(2);
  explicit_bzero(__builtin_alloca(3 * KIB), 3 * KIB);
  while (is_leaking) usleep(1000);
  __longjmp_chk(jump_target, 1);
}

static void* check_stacks(void*) {
  stack_t stack;
  MUST(sigaltstack(nullptr, &stack) == 0);
  EXPECT(stack.ss_flags == SS_DISABLE && !stack.ss_sp, "a stack at %p is reported", stack.ss_sp);
  MUST(raise(SIGUSR1) == 0);
  size_t depth = (size_t)((char*)&stack - handler_frame);
  EXPECT(depth < 64 * KIB, "the handler ran %zu bytes below its caller", depth);

  // Above the target of the jump, which glibc allows only from an alternate stack.
  char region[MARGIN + SMALL_SIZE];
  memset(region, 0xdd, sizeof region);
  MUST(sigaltstack(&(stack_t){.ss_sp = region + MARGIN, .ss_size = SMALL_SIZE}, nullptr) == 0);
  for (volatile int round = 0; round < 2; round++) {
    if (sigsetjmp(jump_target, true) == 0) raise(SIGUSR2);
    MUST(handler_frame > region + MARGIN && handler_frame < region + sizeof region);
  }
  for (size_t i = 0; i < MARGIN; i++)
    EXPECT(region[i] == (char)0xdd, "%zu bytes below the stack were overwritten", MARGIN - i);
  MUST(sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, &stack) == 0 &&
       stack.ss_sp == region + MARGIN);
  return nullptr;
}

int main() {
  MUST(sigaction(
           SIGUSR1,
           &(struct sigaction){.sa_sigaction = use_deep_stack, .sa_flags = SA_ONSTACK | SA_SIGINFO},
           nullptr) == 0);
  MUST(sigaction(SIGUSR2, &(struct sigaction){.sa_handler = wait_and_jump, .sa_flags = SA_ONSTACK},
                 nullptr) == 0);
  pthread_t leaking_thread = start_leaking_thread();
  join_thread(start_thread(check_stacks, nullptr));
  join_thread(leaking_thread);
  check_stacks(nullptr);
}

// An alternate stack with SS_AUTODISARM is still installed after a cycle has interrupted a sleep.
#include "case.h"

constexpr int AUTODISARM = INT32_MIN;

int main(void) {
  stack_t stack = {
      .ss_sp = map_anonymous(MIB, MAP_PRIVATE), .ss_flags = AUTODISARM, .ss_size = MIB};
  MUST(sigaltstack(&stack, nullptr) == 0);
  pthread_t thread = start_leaking_thread();
  while (is_leaking) usleep(20000);
  join_thread(thread);
  MUST(sigaltstack(nullptr, &stack) == 0);
  EXPECT(stack.ss_size == MIB, "ss_size is %zu and ss_flags is %#x", stack.ss_size, stack.ss_flags);
}

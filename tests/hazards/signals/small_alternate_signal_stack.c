// A thread that takes no signal of its own survives cycles with an alternate stack of 2048 bytes,
// the value of MINSIGSTKSZ before glibc 2.34, which sigaltstack accepts.
#include "case.h"

static void* wait_for_leaking(void*) {
  char* region = map_anonymous(64 * KIB, MAP_PRIVATE);
  if (sigaltstack(&(stack_t){.ss_sp = region + 32 * KIB, .ss_size = 2048}, nullptr) != 0)
    SKIP("sigaltstack rejects 2048 bytes: %m");
  hold_state = 1;
  while (hold_state != 2) usleep(1000);
  for (size_t i = 0; i < 32 * KIB; i++)
    EXPECT(region[i] == 0, "the byte %zu below the alternate stack was written", 32 * KIB - i);
  return nullptr;
}

int main(void) {
  pthread_t thread = start_thread(wait_for_leaking, nullptr);
  while (hold_state != 1) usleep(100);
  leak_bytes(LEAK_BYTES);
  hold_state = 2;
  join_thread(thread);
}

// A block that a thread held in a register during an earlier pause is reclaimed by its own cycle.
#include "case.h"

static bool (*collect)(void);

static void* collect_while_held(void*) {
  while (hold_state != 1) usleep(100);
  collect();
  hold_state = 2;
  return nullptr;
}

OPAQUE void hold_block_during_pause(size_t size) {
  pthread_t thread = start_thread(collect_while_held, nullptr);
  void* block = malloc(size);
  __asm__ volatile(AWAIT_RELEASE : [state] "+m"(hold_state) : "b"(block));
  join_thread(thread);
}

int main() {
  constexpr size_t SIZE = 2 * MIB;
  if (!(collect = dlsym(RTLD_DEFAULT, "gcm_collect"))) SKIP("gcmalloc is not preloaded");
  hold_block_during_pause(SIZE);
  clear_stack();
  collect();
  size_t reclaimed_bytes = get_collector_stats().reclaimed_bytes;
  EXPECT(reclaimed_bytes >= SIZE, "only %zu bytes were reclaimed", reclaimed_bytes);
}

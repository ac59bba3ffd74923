// No wait with a timeout fails with EINTR or ends early because of a collection.
#include "timed_waits.h"

constexpr int WAIT_MS = 50;
constexpr int TICK_MS = 10;  // Socket timeouts count whole kernel ticks.

static void* keep_waiting(void* argument) {
  const struct timed_wait* wait = argument;
  do {
    double began = get_time();
    EXPECT(wait->call(WAIT_MS) == 0, "%s failed: %m", wait->name);
    EXPECT(get_time() - began > (WAIT_MS - TICK_MS) / 1e3, "%s returned early", wait->name);
  } while (is_leaking);
  return nullptr;
}

int main() {
  prepare_timed_waits();
  pthread_t leaking_thread = start_leaking_thread();
  run_on_every_wait(keep_waiting);
  join_thread(leaking_thread);
}

// Live blocks survive after the main thread calls pthread_exit, which empties /proc/self/maps.
#include "case.h"

static pthread_t main_thread;
static void* slots[CANARY_COUNT];

static void* survivor(void*) {
  join_thread(main_thread);
  expect_usual_roots_hold(LEAK_BYTES);
  check_canaries(slots, CANARY_COUNT);
  exit(0);
}

int main() {
  allocate_canaries(slots, CANARY_COUNT);
  main_thread = pthread_self();
  start_thread(survivor, nullptr);
  pthread_exit(nullptr);
}

// A block held only as the argument of a thread that has not yet started survives.
#include "case.h"

constexpr size_t THREADS = 32;

static void* consume(void* canary) {
  check_canary(canary, 0);
  usleep(5000);  // Leaves time for a wrongly freed block to be reused.
  check_canary(canary, 0);
  return nullptr;
}

OPAQUE pthread_t start_consumer() { return start_thread(consume, allocate_canary(0)); }

int main() {
  pthread_t leaking_thread = start_leaking_thread();
  while (is_leaking) {
    pthread_t threads[THREADS];
    for (size_t i = 0; i < THREADS; i++) {
      threads[i] = start_consumer();
      clear_stack();
    }
    for (size_t i = 0; i < THREADS; i++) join_thread(threads[i]);
  }
  join_thread(leaking_thread);
}

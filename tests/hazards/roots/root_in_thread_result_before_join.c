// A block that a finished thread returned survives until the thread is joined.
#include "case.h"

constexpr size_t THREADS = 64;
static atomic_size_t finished;

static void* produce(void* id) {
  void* canary = allocate_canary((size_t)id);
  clear_stack();
  finished++;
  if ((size_t)id % 2) pthread_exit(canary);
  return canary;
}

int main() {
  pthread_t threads[THREADS];
  for (size_t i = 0; i < THREADS; i++) threads[i] = start_thread(produce, (void*)i);
  while (finished < THREADS) usleep(1000);
  leak_bytes(LEAK_BYTES);
  for (size_t i = 0; i < THREADS; i++) check_canary(join_thread(threads[i]), i);
}

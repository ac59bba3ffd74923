// A thousand sleeping threads keep their blocks, and do not keep leaks from being reclaimed.
#include "case.h"

constexpr size_t THREADS = 1000;

static pthread_barrier_t barrier;

static void* hold_canaries(void* id) {
  void* canary = allocate_canary((size_t)id);
  pthread_barrier_wait(&barrier);
  pthread_barrier_wait(&barrier);
  check_canary(canary, (size_t)id);
  return nullptr;
}

int main() {
  MUST(pthread_barrier_init(&barrier, nullptr, THREADS + 1) == 0);
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  MUST(pthread_attr_setstacksize(&attributes, 128 * KIB) == 0);
  static pthread_t threads[THREADS];
  for (size_t i = 0; i < THREADS; i++)
    if ((errno = pthread_create(&threads[i], &attributes, hold_canaries, (void*)i)) != 0)
      SKIP("cannot start thread %zu: %m", i);
  pthread_barrier_wait(&barrier);
  expect_leak_is_bounded(leak_small_blocks);
  pthread_barrier_wait(&barrier);
  for (size_t i = 0; i < THREADS; i++) join_thread(threads[i]);
}

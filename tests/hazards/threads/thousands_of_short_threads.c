// Thousands of threads start, allocate, run key destructors and end during collections.
#include "case.h"

constexpr size_t BATCH = 8;
static pthread_key_t key;
static atomic_size_t finished;

static void destroy_value(void* canary) {
  leak_bytes(16 * KIB);  // The allocator's own per-thread state may be gone by now.
  check_canary(canary, 0);
  finished++;
}

static void* run_thread(void*) {
  MUST(pthread_setspecific(key, allocate_canary(0)) == 0);
  void* slots[16];
  allocate_canaries(slots, 16);
  leak_bytes(32 * KIB);
  check_canaries(slots, 16);
  return nullptr;
}

int main() {
  MUST(pthread_key_create(&key, destroy_value) == 0);
  for (size_t started = BATCH; started <= 3000; started += BATCH) {
    pthread_t threads[BATCH];
    for (size_t i = 0; i < BATCH; i++) threads[i] = start_thread(run_thread, nullptr);
    for (size_t i = 0; i < BATCH; i += 2) {
      MUST(pthread_detach(threads[i]) == 0);
      join_thread(threads[i + 1]);
    }
    while (finished < started) usleep(50);
  }
}

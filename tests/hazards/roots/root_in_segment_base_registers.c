// Blocks held only by the GS base, which no signal frame contains, survive: that of the collecting
// thread, of running threads and of blocked ones.
#include "case.h"

#include <asm/prctl.h>
#include <sys/syscall.h>

constexpr size_t THREAD_COUNT = 8;

static pthread_barrier_t barrier;
static atomic_bool is_done;

OPAQUE void store_canary(size_t id) {
  MUST(syscall(SYS_arch_prctl, ARCH_SET_GS, allocate_canary(id)) == 0);
}

static void check_stored_canary(size_t id) {
  void* canary;
  MUST(syscall(SYS_arch_prctl, ARCH_GET_GS, &canary) == 0);
  check_canary(canary, id);
}

static void* hold_canary(void* argument) {
  size_t id = (size_t)argument;
  store_canary(id);
  clear_stack();
  pthread_barrier_wait(&barrier);
  while (id % 2 && !is_done) usleep(100);
  pthread_barrier_wait(&barrier);
  check_stored_canary(id);
  return nullptr;
}

int main() {
  pthread_t threads[THREAD_COUNT];
  MUST(pthread_barrier_init(&barrier, nullptr, THREAD_COUNT + 1) == 0);
  for (size_t id = 0; id < THREAD_COUNT; id++) threads[id] = start_thread(hold_canary, (void*)id);
  store_canary(THREAD_COUNT);
  pthread_barrier_wait(&barrier);
  leak_bytes(LEAK_BYTES / 2);
  is_done = true;
  pthread_barrier_wait(&barrier);
  for (size_t id = 0; id < THREAD_COUNT; id++) join_thread(threads[id]);
  check_stored_canary(THREAD_COUNT);
}

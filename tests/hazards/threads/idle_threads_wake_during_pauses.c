// Threads that wake from long waits, by a timeout or a signal, move the only pointers to blocks
// between memory and registers while cycles run.
#include "case.h"

constexpr size_t THREAD_COUNT = 16;

static void* slots[THREAD_COUNT];
static thread_local void* volatile* own_slot;

static void move_canary(int) {
  if (!own_slot) return;
  void* canary = __atomic_exchange_n(own_slot, nullptr, __ATOMIC_SEQ_CST);
  if (!canary) return;
  void* volatile* holder = (void* volatile*)((char*)own_slot + sizeof(void*));
  *holder = canary;
  *own_slot = __atomic_exchange_n(holder, nullptr, __ATOMIC_SEQ_CST);
}

static void* sleep_and_move(void* argument) {
  size_t index = (size_t)argument;
  void** slot = &slots[index];
  while (is_leaking) {
    void** block = calloc(2, sizeof(void*));
    block[0] = __atomic_exchange_n(slot, nullptr, __ATOMIC_SEQ_CST);
    own_slot = slot = block;
    clear_stack();
    usleep(5000 + 2000 * (unsigned)index);
    own_slot = nullptr;
  }
  slots[index] = *slot;
  return nullptr;
}

int main() {
  MUST(signal(SIGUSR1, move_canary) != SIG_ERR);
  allocate_canaries(slots, THREAD_COUNT);
  pthread_t leaking_thread = start_leaking_thread(), threads[THREAD_COUNT];
  for (size_t i = 0; i < THREAD_COUNT; i++) threads[i] = start_thread(sleep_and_move, (void*)i);
  for (size_t i = 0; is_leaking; i++) {
    pthread_kill(threads[i % THREAD_COUNT], SIGUSR1);
    usleep(2000);
  }
  join_thread(leaking_thread);
  for (size_t i = 0; i < THREAD_COUNT; i++) join_thread(threads[i]);
  check_canaries(slots, THREAD_COUNT);
}

// Blocks survive while a thread moves their only pointers between heap blocks during marking.
#include "case.h"

// 32 MiB of holders: marking takes long enough for pointers to move behind the marker.
constexpr size_t HOLDERS = 256 * KIB;
constexpr size_t SHARE = HOLDERS / CANARY_COUNT;

static void* volatile* holders[HOLDERS];
static size_t turn[CANARY_COUNT];

// Each canary has holders of its own, scattered over the whole heap.
static void* volatile* holder_of(size_t id) {
  return holders[turn[id] % SHARE * CANARY_COUNT + id];
}

int main() {
  for (size_t i = 0; i < HOLDERS; i++) MUST(holders[i] = calloc(1, 128));
  for (size_t id = 0; id < CANARY_COUNT; id++) *holder_of(id) = allocate_canary(id);

  pthread_t leaking_thread = start_leaking_thread();
  while (is_leaking) {
    for (size_t id = 0; id < CANARY_COUNT; id++) {
      void* volatile* from = holder_of(id);
      turn[id] += 1 + (size_t)random() % (SHARE - 1);
      *holder_of(id) = *from;
      *from = nullptr;
    }
  }
  join_thread(leaking_thread);
  for (size_t id = 0; id < CANARY_COUNT; id++) check_canary(*holder_of(id), id);
}

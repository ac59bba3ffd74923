// read() into the heap works during marking, and the pointers that it stores keep blocks alive.
#include "case.h"

constexpr size_t PAGES = 8 * KIB;
constexpr size_t SHARE = PAGES / CANARY_COUNT;

static void** holders[PAGES];
static size_t turn[CANARY_COUNT];

static void** holder_of(size_t id) { return holders[turn[id] % SHARE * CANARY_COUNT + id]; }

int main() {
  int ends[2];
  MUST(pipe(ends) == 0);
  for (size_t i = 0; i < PAGES; i++) holders[i] = allocate_filled(4 * KIB);
  for (size_t id = 0; id < CANARY_COUNT; id++) *holder_of(id) = allocate_canary(id);

  pthread_t leaking_thread = start_leaking_thread();
  while (is_leaking) {
    for (size_t id = 0; id < CANARY_COUNT; id++) {
      // The old copy goes last, so the pointer is never in the pipe alone. The kernel erases
      // it too, so that no store by the program marks these pages as changed.
      void** from = holder_of(id);
      turn[id] += 1 + (size_t)random() % (SHARE - 1);
      MUST(write(ends[1], from, sizeof *from) == sizeof *from);
      MUST(read(ends[0], holder_of(id), sizeof *from) == sizeof *from);
      MUST(write(ends[1], &(void*){}, sizeof *from) == sizeof *from);
      MUST(read(ends[0], from, sizeof *from) == sizeof *from);
    }
  }
  join_thread(leaking_thread);
  for (size_t id = 0; id < CANARY_COUNT; id++) check_canary(*holder_of(id), id);
}

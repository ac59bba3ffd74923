// Pointers inside a huge block keep their targets alive while realloc grows, shrinks and moves it.
#include "case.h"

constexpr size_t KEPT = 4 * MIB;
constexpr size_t STRIDE = KEPT / sizeof(void*) / CANARY_COUNT;

int main() {
  void** table = allocate_filled(KEPT);
  for (size_t i = 0; i < CANARY_COUNT; i++) table[i * STRIDE] = allocate_canary(i);

  pthread_t leaking_thread = start_leaking_thread();
  while (is_leaking) {
    size_t size = KEPT + (size_t)random() % (12 * MIB);
    void* obstacle = malloc(MIB);  // makes growing in place harder
    MUST(table = realloc(table, size + 1));
    ((char*)table)[size] = 1;
    free(obstacle);
    usleep(200);
  }
  join_thread(leaking_thread);
  for (size_t i = 0; i < CANARY_COUNT; i++) check_canary(table[i * STRIDE], i);
}

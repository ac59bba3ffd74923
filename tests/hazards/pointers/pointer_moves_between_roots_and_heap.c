// Blocks survive while their only pointers circulate among heap, stack, static data and mappings.
#include "case.h"

constexpr size_t PLACES = 5;

int main() {
  allocate_long_live_list();

  static void* in_data[CANARY_COUNT];
  void* on_stack[CANARY_COUNT];
  void** places[PLACES] = {in_data, allocate_filled(sizeof in_data), on_stack,
                           map_anonymous(sizeof in_data, MAP_PRIVATE),
                           map_anonymous(sizeof in_data, MAP_SHARED)};
  size_t current = 0;
  allocate_canaries(places[current], CANARY_COUNT);

  pthread_t leaking_thread = start_leaking_thread();
  while (is_leaking) {
    size_t next = (current + 1 + (size_t)random() % (PLACES - 1)) % PLACES;
    memcpy(places[next], places[current], sizeof in_data);
    explicit_bzero(places[current], sizeof in_data);
    current = next;
    usleep(200);
  }
  join_thread(leaking_thread);
  check_canaries(places[current], CANARY_COUNT);
}

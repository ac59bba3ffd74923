// A running program that lowers RLIMIT_AS to 1 GiB still has room for heap, mappings and threads.
#include "case.h"

int main() {
  void* slots[CANARY_COUNT];
  allocate_canaries(slots, CANARY_COUNT);
  MUST(setrlimit(RLIMIT_AS, &(struct rlimit){1024 * MIB, 1024 * MIB}) == 0);
  map_anonymous(256 * MIB, MAP_PRIVATE);
  join_thread(start_leaking_thread());
  check_canaries(slots, CANARY_COUNT);
}

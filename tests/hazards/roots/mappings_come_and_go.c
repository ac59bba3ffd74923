// Unmapping and protecting memory while the collector may be scanning it crashes nothing.
#include "case.h"

int main() {
  void* slots[CANARY_COUNT];
  allocate_canaries(slots, CANARY_COUNT);
  pthread_t leaking_thread = start_leaking_thread();
  for (; is_leaking; usleep(50)) {
    char* region = memset(map_anonymous(MIB, MAP_PRIVATE), 0xdd, MIB);
    MUST(mprotect(region, MIB / 2, PROT_NONE) == 0);
    MUST(munmap(region + MIB / 2, MIB / 2) == 0);
    MUST(munmap(region, MIB / 2) == 0);
  }
  join_thread(leaking_thread);
  check_canaries(slots, CANARY_COUNT);
}

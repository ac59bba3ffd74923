// Blocks held only by a mapping that was made read-only survive.
#include "case.h"

int main() {
  leak_bytes(LEAK_BYTES /
             4);  // Otherwise the mapping may merge with one that is a root from the start.
  void** slots = map_anonymous(64 * KIB, MAP_PRIVATE);
  allocate_canaries(slots, CANARY_COUNT);
  MUST(mprotect(slots, 64 * KIB, PROT_READ) == 0);
  leak_bytes(LEAK_BYTES);
  check_canaries(slots, CANARY_COUNT);
}

// Blocks held only by a mapping that is PROT_NONE for a while survive.
#include "case.h"

int main() {
  void** slots = map_anonymous(64 * KIB, MAP_PRIVATE);
  allocate_canaries(slots, CANARY_COUNT);
  MUST(mprotect(slots, 64 * KIB, PROT_NONE) == 0);
  leak_bytes(LEAK_BYTES);
  MUST(mprotect(slots, 64 * KIB, PROT_READ) == 0);
  check_canaries(slots, CANARY_COUNT);
}

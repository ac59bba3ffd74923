// With reserve=0, nothing keeps canaries whose root the collector misses.
#include "case.h"

static volatile uint8_t address_bytes[sizeof(void*)][CANARY_COUNT];

OPAQUE void allocate_unreferenced_canary(size_t id, size_t size) {
  uintptr_t address = (uintptr_t)allocate_sized_canary(id, size);
  for (size_t i = 0; i < sizeof address; i++) address_bytes[i][id] = (uint8_t)(address >> (8 * i));
}

static void check_unreferenced_canaries(size_t size) {
  for (size_t id = 0; id < CANARY_COUNT; id++) allocate_unreferenced_canary(id, size);
  leak_sized_blocks(CYCLE_BYTES, size);
  for (size_t id = 0; id < CANARY_COUNT; id++) {
    uintptr_t address = 0;
    for (size_t i = 0; i < sizeof address; i++)
      address |= (uintptr_t)address_bytes[i][id] << (8 * i);
    check_sized_canary((void*)address, id, size);
  }
}

int main() { expect_canary_is_lost(check_unreferenced_canaries, BLOCK); }

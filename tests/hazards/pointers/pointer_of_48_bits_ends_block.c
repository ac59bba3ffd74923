// A six-byte pointer fills the last usable bytes of its block.
#include "case.h"

// After case.h, which defines _GNU_SOURCE.
#include <malloc.h>

constexpr size_t POINTER_SIZE = 6;

static char* holders[CANARY_COUNT];

static char* get_slot(size_t id) {
  return holders[id] + malloc_usable_size(holders[id]) - POINTER_SIZE;
}

OPAQUE void store_canary(size_t id) {
  holders[id] = allocate_filled(id % 64 == 0 ? 300 * KIB : 8 + id);
  const void* canary = allocate_canary(id);
  memcpy(get_slot(id), (const void*)&canary, POINTER_SIZE);
}

int main() {
  leak_bytes(32 * MIB);
  for (size_t id = 0; id < CANARY_COUNT; id++) store_canary(id);
  leak_bytes(LEAK_BYTES);
  for (size_t id = 0; id < CANARY_COUNT; id++) {
    const void* canary = nullptr;
    memcpy((void*)&canary, get_slot(id), POINTER_SIZE);
    check_canary(canary, id);
  }
}

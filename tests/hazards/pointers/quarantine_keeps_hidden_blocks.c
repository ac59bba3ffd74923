// Blocks behind an unknown encoding survive beside a leak: while their set grows, and with the
// blocks of the leaking site that they point to.
#include "case.h"

constexpr size_t HOLDER_COUNT = 4096;
constexpr size_t HOLDER_SIZE = KIB;
constexpr uintptr_t KEY = 0x5bd1'e995'2f0f'39a7;

static volatile uintptr_t hidden[HOLDER_COUNT];

OPAQUE void add_holder(size_t index) {
  void** holder = calloc(1, HOLDER_SIZE);
  MUST(holder);
  *holder = allocate_canary(index);
  hidden[index] = (uintptr_t)holder ^ KEY;
}

int main() {
  leak_bytes(32 * MIB);
  for (size_t index = 0; index < HOLDER_COUNT; index++) {
    add_holder(index);
    if (index % 64 == 0) leak_bytes(2 * MIB);
  }
  leak_bytes(64 * MIB);
  for (size_t index = 0; index < HOLDER_COUNT; index++)
    check_canary(*(void**)(hidden[index] ^ KEY), index);
}

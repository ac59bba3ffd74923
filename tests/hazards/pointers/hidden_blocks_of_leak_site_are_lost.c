// The negative control for the quarantine and the decoders: an unknown encoding does not save the
// blocks of a site that leaks.
#include "case.h"

constexpr uintptr_t KEY = 0x5bd1'e995'2f0f'39a7;

static void hide_canaries(size_t size) {
  static volatile uintptr_t hidden[CANARY_COUNT];
  leak_sized_blocks(32 * MIB, size);
  for (size_t id = 0; id < CANARY_COUNT; id++)
    hidden[id] = (uintptr_t)allocate_sized_canary(id, size) ^ KEY;
  leak_sized_blocks(LEAK_BYTES, size);
  for (size_t id = 0; id < CANARY_COUNT; id++)
    check_sized_canary((void*)(hidden[id] ^ KEY), id, size);
}

int main() { expect_canary_is_lost(hide_canaries, BLOCK); }

// All malloc_usable_size bytes belong to the block: they can be written and can hold a pointer.
#include "case.h"

#include <malloc.h>

static void** last_word(void* block) {
  return (void**)block + malloc_usable_size(block) / sizeof(void*) - 1;
}

int main() {
  EXPECT(malloc_usable_size(nullptr) == 0, "a null pointer has a usable size");
  unsigned char* blocks[CANARY_COUNT];
  for (size_t i = 0; i < CANARY_COUNT; i++) {
    size_t size = 8 + i / 2 * (i / 2) * (i / 16);  // pairs of neighbours, 8 bytes to 240 KiB
    size_t usable = malloc_usable_size(blocks[i] = allocate_filled(size));
    EXPECT(usable >= size, "%zu of %zu bytes are usable", usable, size);
    memset(blocks[i], (int)i, usable);
    *last_word(blocks[i]) = allocate_canary(i);
  }
  leak_bytes(LEAK_BYTES);
  for (size_t i = 0; i < CANARY_COUNT; i++) {
    for (unsigned char* byte = blocks[i]; byte < (unsigned char*)last_word(blocks[i]); byte++)
      EXPECT(*byte == i, "block %zu was overwritten", i);
    check_canary(*last_word(blocks[i]), i);
    free(blocks[i]);
  }
}

// Freeing or reallocating a pointer into the middle of a block aborts with a message.
#include "misuse.h"

static void free_second_byte(size_t size) {
  free(hide_from_optimizer((char*)allocate_filled(size) + 1));
}
static void free_middle(size_t size) {
  free(hide_from_optimizer((char*)allocate_filled(size) + size / 2));
}
static void realloc_middle(size_t size) {
  free(realloc(hide_from_optimizer((char*)allocate_filled(size) + size / 2), 2 * size));
}

int main() {
  for (size_t size = 32; size <= 8 * MIB; size *= 8) {
    expect_abort("free of a block's second byte", free_second_byte, size);
    expect_abort("free of a block's middle", free_middle, size);
    expect_abort("realloc of a block's middle", realloc_middle, size);
  }
}

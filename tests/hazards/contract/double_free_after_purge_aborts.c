// Returning a free block's pages to the kernel does not hide a second free of it.
#include "misuse.h"

// After the harness, which defines _GNU_SOURCE.
#include <malloc.h>

static void free_twice_around_purge(size_t size) {
  // The survivors keep the spans allocated, so only parts of them are purged.
  constexpr size_t survivor_interval = 10;
  void* blocks[10 * survivor_interval];
  for (size_t i = 0; i < COUNT_OF(blocks); i++) blocks[i] = allocate_filled(size);
  void* alias = hide_from_optimizer(blocks[(5 * survivor_interval) + 3]);
  for (size_t i = 0; i < COUNT_OF(blocks); i++) {
    if (i % survivor_interval != 0) free(blocks[i]);
  }
  malloc_trim(0);
  free(alias);
}

int main() {
  for (size_t size = 2000; size <= 16'000; size *= 2)
    expect_abort("a double free after a purge", free_twice_around_purge, size);
}

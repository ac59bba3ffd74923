// calloc returns zeroes also in memory that was freed or collected.
#include "case.h"

int main() {
  static char zeroes[MIB];
  for (size_t size = 64; size <= MIB; size *= 4) {
    for (size_t used = 0; used < LEAK_BYTES / 16; used += size) {
      allocate_filled(size);
      free(allocate_filled(size));
      void* block = calloc(1, size);
      EXPECT(block && memcmp(block, zeroes, size) == 0, "calloc(1, %zu) is not zeroed", size);
      memset(block, 0xdd, size);
    }
  }
}

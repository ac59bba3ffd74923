// Leaked small blocks of many sizes do not accumulate.
#include "case.h"

static void leak() {
  for (size_t size = 32; size <= 4 * KIB; size *= 2)
    leak_sized_blocks(MIB / 8, size + (size_t)random() % size);
}

int main() { expect_leak_is_bounded(leak); }

// Leaked blocks of several MiB do not accumulate.
#include "case.h"

static void leak() {
  static size_t calls;
  if (calls++ % 8 == 0) allocate_filled(MIB + (size_t)random() % (14 * MIB));
}

int main() { expect_leak_is_bounded(leak); }

// Small and large blocks held only by a pointer to their last byte survive.
#include "case.h"

int main() {
  const size_t sizes[] = {48, BLOCK, 5000, 40 * KIB, 256 * KIB};
  for (size_t i = 0; i < 5; i++)
    expect_offset_pointers_hold(sizes[i], sizes[i] - 1, LEAK_BYTES / 4);
}

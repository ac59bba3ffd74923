// Blocks held only by a pointer one past their end survive, also when the size fills a size class.
#include "case.h"

int main() {
  const size_t sizes[] = {64, BLOCK, 4 * KIB, 256 * KIB};
  for (size_t i = 0; i < 4; i++) expect_offset_pointers_hold(sizes[i], sizes[i], LEAK_BYTES / 4);
}

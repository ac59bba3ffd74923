// A block with a PROT_NONE page, as in a coroutine's stack, crashes no marker and holds pointers
// on that page and beyond it.
#include "case.h"

constexpr size_t PAGE = 4 * KIB;

int main() {
  const size_t sizes[] = {3 * PAGE, 64 * KIB, 4 * MIB};
  char* blocks[COUNT_OF(sizes)];
  for (size_t i = 0; i < COUNT_OF(sizes); i++) {
    MUST(blocks[i] = aligned_alloc(PAGE, sizes[i]));
    for (size_t page = 0; page < 3; page++)
      allocate_canaries((void**)(blocks[i] + page * PAGE), CANARY_COUNT);
    MUST(mprotect(blocks[i] + PAGE, PAGE, PROT_NONE) == 0);
  }
  leak_bytes(LEAK_BYTES);
  for (size_t i = 0; i < COUNT_OF(sizes); i++) {
    MUST(mprotect(blocks[i] + PAGE, PAGE, PROT_READ | PROT_WRITE) == 0);
    for (size_t page = 0; page < 3; page++)
      check_canaries((void**)(blocks[i] + page * PAGE), CANARY_COUNT);
    free(blocks[i]);
  }
}

// As in glibc, realloc(p, 0) returns null, while malloc(0) gives unique, lasting pointers.
#include "case.h"

static int by_address(const void* left, const void* right) {
  return memcmp(left, right, sizeof(void*));
}

int main() {
  EXPECT(realloc(allocate_filled(BLOCK), 0) == nullptr, "realloc(p, 0) returned a block");

  void* empty[CANARY_COUNT];
  for (size_t i = 0; i < CANARY_COUNT; i++) {
    empty[i] = i % 2 ? malloc(0) : realloc(nullptr, 0);
    EXPECT(empty[i], "an allocation of 0 bytes returned null");
    for (size_t j = 0; j < i; j++)
      EXPECT(empty[i] != empty[j], "two empty blocks share an address");
  }
  qsort(empty, CANARY_COUNT, sizeof *empty, by_address);
  for (size_t round = 0; round < 4 * MIB; round++) {
    void* other = malloc(0);
    EXPECT(!bsearch(&other, empty, CANARY_COUNT, sizeof *empty, by_address),
           "a live empty block was handed out again");
  }
  for (size_t i = 0; i < CANARY_COUNT; i++) free(empty[i]);
}

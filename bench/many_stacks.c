// Allocates ten million blocks from 100,000 stacks. Half stay reachable, and half are lost.

#include <stdlib.h>

enum { kDigits = 5, kStacks = 100000, kBlocksPerStack = 100 };

void* kept;

// Each digit of `path` picks one of ten call sites.
[[gnu::noipa]] static void descend(unsigned path, unsigned digits) {
  if (digits == 0) {
    for (unsigned index = 0; index < kBlocksPerStack; ++index) {
      void** volatile block = malloc(24);
      if (block == nullptr) abort();
      *block = kept;
      if (index % 2 == 0) kept = block;
    }
    return;
  }
#define BRANCH(digit)                                       \
  if (path % 10 == (digit)) descend(path / 10, digits - 1); \
  __asm__ volatile("# " #digit)
  BRANCH(0);
  BRANCH(1);
  BRANCH(2);
  BRANCH(3);
  BRANCH(4);
  BRANCH(5);
  BRANCH(6);
  BRANCH(7);
  BRANCH(8);
  BRANCH(9);
}

int main(void) {
  for (unsigned path = 0; path < kStacks; ++path) descend(path, kDigits);
}

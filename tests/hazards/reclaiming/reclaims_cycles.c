// Leaked rings of blocks that point to each other do not accumulate.
#include "case.h"

struct node {
  struct node *next, *previous;
};

static void leak_rings() {
  for (size_t leaked = 0; leaked < MIB; leaked += 16 * BLOCK) {
    struct node *first = allocate_filled(BLOCK), *last = first;
    for (int i = 1; i < 16; i++) {
      last->next = allocate_filled(BLOCK);
      last->next->previous = last;
      last = last->next;
    }
    last->next = first;
    first->previous = last;
  }
}

int main() { expect_leak_is_bounded(leak_rings); }

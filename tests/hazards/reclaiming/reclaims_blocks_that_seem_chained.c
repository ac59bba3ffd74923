// Each leaked block holds the distance to its neighbour, and a pointer to its own end. The first
// stays live.
#include "case.h"

// After case.h, which defines _GNU_SOURCE.
#include <malloc.h>

constexpr size_t SIZE = 248;

struct record {
  size_t stride;
  char* end;
};
static struct record* volatile first;

OPAQUE void leak_records(void) {
  for (size_t leaked = 0; leaked < MIB; leaked += SIZE) {
    struct record* record = allocate_filled(SIZE);
    *record = (struct record){.stride = (malloc_usable_size(record) + 15) / 16 * 16,
                              .end = (char*)record + SIZE};
    if (!first) first = record;
  }
}

int main() { expect_leak_is_bounded(leak_records); }

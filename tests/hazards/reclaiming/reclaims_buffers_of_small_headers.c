// One site leaks headers that are far smaller than the reserve. Each owns a buffer from another.
#include "case.h"

constexpr size_t BUFFER_SIZE = 4 * KIB;

OPAQUE void leak_headers(void) {
  for (size_t leaked = 0; leaked < MIB; leaked += BUFFER_SIZE) {
    void* volatile* header = malloc(sizeof *header);
    MUST(header);
    *header = allocate_filled(BUFFER_SIZE);
  }
}

int main() { expect_leak_is_bounded(leak_headers); }

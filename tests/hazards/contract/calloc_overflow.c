// calloc and reallocarray fail with ENOMEM when count times size overflows.
#include "case.h"

int main() {
  const volatile size_t factors[][2] = {
      {SIZE_MAX, 2}, {2, SIZE_MAX / 2 + 1}, {1UL << 32, 1UL << 32}, {SIZE_MAX / 16 + 2, 16}};
  for (size_t i = 0; i < 4; i++) {
    size_t count = factors[i][0], size = factors[i][1];
    errno = 0;
    EXPECT(!calloc(count, size) && errno == ENOMEM, "calloc(%zu, %zu): no ENOMEM", count, size);
    errno = 0;
    EXPECT(!reallocarray(nullptr, count, size) && errno == ENOMEM,
           "reallocarray(%zu, %zu): no ENOMEM", count, size);
  }
}

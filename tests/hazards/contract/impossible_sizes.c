// Impossible sizes fail with ENOMEM, and a failed realloc leaves the block intact.
#include "case.h"

int main() {
  const volatile size_t sizes[] = {SIZE_MAX, SIZE_MAX - 15, SIZE_MAX - 4 * KIB, SIZE_MAX / 2 + 1,
                                   1UL << 60};
  void* canary = allocate_canary(0);
  for (size_t i = 0; i < 5; i++) {
    size_t size = sizes[i];
    errno = 0;
    EXPECT(!malloc(size) && errno == ENOMEM, "malloc(%#zx): no ENOMEM", size);
    errno = 0;
    EXPECT(!realloc(canary, size) && errno == ENOMEM, "realloc(p, %#zx): no ENOMEM", size);
    EXPECT(posix_memalign(&(void*){}, 4 * KIB, size) == ENOMEM, "posix_memalign(%#zx): no ENOMEM",
           size);
  }
  leak_bytes(LEAK_BYTES / 4);
  check_canary(canary, 0);
}

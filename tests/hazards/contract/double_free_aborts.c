// The double frees that glibc catches abort with a message.
#include "misuse.h"

static void free_twice(size_t size) {
  void *block = allocate_filled(size), *alias = hide_from_optimizer(block);
  free(block);
  free(alias);
}

static void free_twice_around_another(size_t size) {
  void *block = allocate_filled(size), *alias = hide_from_optimizer(block),
       *other = allocate_filled(size);
  free(block);
  free(other);
  free(alias);
}

int main() {
  for (size_t size = 4; size <= 8 * MIB; size *= 8) {
    expect_abort("a double free", free_twice, size);
    expect_abort("a double free around another free", free_twice_around_another, size);
  }
}

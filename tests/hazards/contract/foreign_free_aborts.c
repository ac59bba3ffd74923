// Freeing or reallocating memory that never came from malloc aborts with a message.
#include "misuse.h"

static void free_static(size_t offset) {
  alignas(16) static char data[BLOCK];
  free(hide_from_optimizer(data + offset));
}

static void free_local(size_t offset) {
  alignas(16) char local[BLOCK] = "";
  free(hide_from_optimizer(local + offset));
}

static void free_mapped(size_t offset) { free((char*)map_anonymous(MIB, MAP_PRIVATE) + offset); }

static void realloc_mapped(size_t offset) {
  free(realloc((char*)map_anonymous(MIB, MAP_PRIVATE) + offset, BLOCK));
}

int main() {
  expect_abort("free of static data", free_static, 64);
  expect_abort("free of a local array", free_local, 64);
  expect_abort("free of a mapping", free_mapped, 0);
  expect_abort("realloc of a mapping", realloc_mapped, 64);
}

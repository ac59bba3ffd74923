// Under RLIMIT_AS, the address space of freed blocks is available again: to glibc's own mappings
// after a large block, and to mmap after small ones.
#include "case.h"

constexpr size_t SIZE = 192 * MIB;

static void* return_argument(void* argument) { return argument; }

static void start_thread_with_stack(size_t size) {
  pthread_attr_t attributes;
  pthread_t thread;
  MUST(pthread_attr_init(&attributes) == 0 && pthread_attr_setstacksize(&attributes, size) == 0);
  MUST((errno = pthread_create(&thread, &attributes, return_argument, nullptr)) == 0);
  join_thread(thread);
}

int main() {
  MUST(setrlimit(RLIMIT_AS, &(struct rlimit){2 * SIZE, 2 * SIZE}) == 0);
  static void* blocks[1024];
  const size_t block_counts[] = {1, 64, COUNT_OF(blocks)};
  for (size_t round = 0; round < COUNT_OF(block_counts); round++) {
    size_t count = block_counts[round];
    for (size_t i = 0; i < count; i++) MUST(blocks[i] = malloc(SIZE / count - KIB));
    for (size_t i = 0; i < count; i++) free(blocks[i]);
    if (count < COUNT_OF(blocks)) start_thread_with_stack(SIZE);
    MUST(munmap(map_anonymous(SIZE, MAP_PRIVATE), SIZE) == 0);
  }
  expect_usual_roots_hold(CYCLE_BYTES);
}

// Live blocks exhaust RLIMIT_AS with ENOMEM. Once they are dropped, malloc finds room again.
#include "case.h"

constexpr size_t LIMIT = 512 * MIB;
constexpr size_t SIZE = 1000 * KIB;

static void* blocks[LIMIT / SIZE];

OPAQUE size_t fill_memory() {
  size_t count = 0;
  for (errno = 0; (blocks[count] = malloc(SIZE)); errno = 0)
    EXPECT(++count < COUNT_OF(blocks), "malloc exceeds the limit");
  EXPECT(errno == ENOMEM, "malloc failed without ENOMEM: %m");
  return count;
}

int main(int argc, char** argv) {
  if (argc == 1) {
    MUST(setrlimit(RLIMIT_AS, &(struct rlimit){LIMIT, LIMIT}) == 0);
    restart_case(argv);
  }
  void* slots[CANARY_COUNT];
  allocate_canaries(slots, CANARY_COUNT);
  size_t first = fill_memory();
  EXPECT(first * SIZE > LIMIT / 2, "only %zu blocks fit", first);
  explicit_bzero(blocks, sizeof blocks);
  clear_stack();
  size_t second = fill_memory();
  EXPECT(second > first * 3 / 4, "only %zu of %zu dropped blocks were reclaimed", second, first);
  check_canaries(slots, CANARY_COUNT);
}

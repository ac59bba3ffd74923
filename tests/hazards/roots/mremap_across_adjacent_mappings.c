// A mapping still merges with a later neighbour, so that one mremap can grow both.
#include "case.h"

constexpr size_t SIZE = MIB;

static void map_at(char* address) {
  MUST(mmap(address, SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1,
            0) == address);
}

int main() {
  allocate_long_live_list();
  char* reserved = mmap(nullptr, 4 * SIZE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  MUST(reserved != MAP_FAILED);
  char *first = reserved + SIZE, *second = first + SIZE;
  map_at(first);
  allocate_canaries((void**)first, CANARY_COUNT);
  leak_bytes(LEAK_BYTES / 2);
  map_at(second);
  allocate_canaries((void**)second, CANARY_COUNT);
  char* moved = mremap(first, 2 * SIZE, 8 * SIZE, MREMAP_MAYMOVE);
  EXPECT(moved != MAP_FAILED, "mremap across both mappings failed: %m");
  leak_bytes(LEAK_BYTES / 2);
  check_canaries((void**)moved, CANARY_COUNT);
  check_canaries((void**)(moved + SIZE), CANARY_COUNT);
}

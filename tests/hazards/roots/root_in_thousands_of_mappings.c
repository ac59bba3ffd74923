// Each of many small mappings is a root, whether or not its neighbours are readable.
#include "case.h"

constexpr size_t MAPPING_COUNT = 4096;
constexpr size_t PAGE = 4 * KIB;

// The last word of every other page, or the first of the next, so that runs have gaps.
static void** get_slot(char* region, size_t id) {
  return (void**)(region + (id + id / 3) * PAGE + (id % 2 ? PAGE - sizeof(void*) : 0));
}

int main() {
  char* region = map_anonymous(2 * MAPPING_COUNT * PAGE, MAP_PRIVATE);
  for (size_t id = 0; id < MAPPING_COUNT; id++) {
    *get_slot(region, id) = allocate_canary(id);
    char* page = region + (id + id / 3) * PAGE;
    if (id % 2) MUST(mprotect(page, PAGE, id % 8 == 1 ? PROT_NONE : PROT_READ) == 0);
  }
  leak_bytes(CYCLE_BYTES);
  MUST(mprotect(region, 2 * MAPPING_COUNT * PAGE, PROT_READ) == 0);
  for (size_t id = 0; id < MAPPING_COUNT; id++) check_canary(*get_slot(region, id), id);
}

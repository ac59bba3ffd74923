// Mappings of the program's just above the heap stay intact and are roots, and the heap grows past
// them. So do those in address space that the heap has given up.
#include "case.h"

constexpr size_t MAPPING_COUNT = 6;
constexpr size_t SIZE = 8 * KIB;

static void** mappings[MAPPING_COUNT + 1];

// At the first free address from `address` on.
static void** map_canaries_from(uintptr_t address) {
  for (address &= -SIZE;; address += MIB + SIZE) {
    void** slots = mmap((void*)address, SIZE, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);
    if (slots == MAP_FAILED && errno == EEXIST) continue;
    MUST(slots != MAP_FAILED);
    allocate_canaries(slots, CANARY_COUNT);
    return slots;
  }
}

int main() {
  uintptr_t heap = (uintptr_t)allocate_filled(BLOCK);
  for (size_t i = 0; i < MAPPING_COUNT; i++) mappings[i] = map_canaries_from(heap + i * 7 * MIB);
  allocate_long_live_list();

  char* volatile huge = malloc(512 * MIB);
  MUST(huge);
  uintptr_t inside = (uintptr_t)huge + 16 * MIB;
  free(huge);
  mappings[MAPPING_COUNT] = map_canaries_from(inside);

  static char* volatile blocks[16];
  for (size_t i = 0; i < COUNT_OF(blocks); i++) blocks[i] = allocate_filled((i + 1) * MIB / 2);
  MUST(blocks[0] = realloc(blocks[0], 24 * MIB));
  leak_bytes(LEAK_BYTES / 2);
  for (size_t i = 0; i < COUNT_OF(mappings); i++) check_canaries(mappings[i], CANARY_COUNT);
}

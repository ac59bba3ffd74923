// A shared file mapping is a root: writable, made read-only or inaccessible, and then moved.
#include "case.h"

#include <fcntl.h>

// Larger than the mappings that are read whole, with the slots in its last page.
constexpr size_t SIZE = 4 * MIB;

static void** get_slots(char* mapping) { return (void**)(mapping + SIZE - 4 * KIB); }

int main() {
  const int protections[] = {PROT_READ | PROT_WRITE, PROT_READ, PROT_NONE, PROT_READ};
  char* mappings[COUNT_OF(protections)];
  for (size_t i = 0; i < COUNT_OF(mappings); i++) {
    int file = fileno(tmpfile());
    MUST(ftruncate(file, SIZE) == 0);
    mappings[i] = mmap(nullptr, SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    MUST(mappings[i] != MAP_FAILED);
    allocate_canaries(get_slots(mappings[i]), CANARY_COUNT);
    MUST(mprotect(mappings[i], SIZE, protections[i]) == 0);
  }
  char** last = &mappings[COUNT_OF(mappings) - 1];
  char* target = (char*)map_anonymous(4 * SIZE, MAP_PRIVATE) + SIZE;
  MUST((*last = mremap(*last, SIZE, SIZE, MREMAP_MAYMOVE | MREMAP_FIXED, target)) == target);
  leak_bytes(LEAK_BYTES / 2);
  for (size_t i = 0; i < COUNT_OF(mappings); i++) {
    MUST(mprotect(mappings[i], SIZE, PROT_READ) == 0);
    check_canaries(get_slots(mappings[i]), CANARY_COUNT);
  }
}

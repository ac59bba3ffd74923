// Private and shared hugetlb mappings are roots, also in a child that has not touched them.
#include "case.h"

int main() {
  void** mappings[2];
  for (size_t i = 0; i < COUNT_OF(mappings); i++) {
    mappings[i] = mmap(nullptr, 2 * MIB, PROT_READ | PROT_WRITE,
                       MAP_ANONYMOUS | MAP_HUGETLB | (i ? MAP_SHARED : MAP_PRIVATE), -1, 0);
    if (mappings[i] == MAP_FAILED) SKIP("no huge pages are reserved: %m");
    allocate_canaries(mappings[i], CANARY_COUNT);
  }
  allocate_long_live_list();
  pid_t child = fork();
  leak_bytes(LEAK_BYTES / 2);
  for (size_t i = 0; i < COUNT_OF(mappings); i++) check_canaries(mappings[i], CANARY_COUNT);
  if (child != 0) expect_child_succeeds(child);
}

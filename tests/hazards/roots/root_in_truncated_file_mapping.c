// File mappings whose tails are cut off during marking raise no SIGBUS, and their heads still hold.
#include "case.h"

constexpr size_t HEAD = 8 * KIB;
constexpr size_t SIZE = 4 * MIB;

static char* map_file(int file, int flags) {
  char* region = mmap(nullptr, SIZE, PROT_READ | PROT_WRITE, flags, file, 0);
  MUST(region != MAP_FAILED);
  return region;
}

int main() {
  int file = memfd_create("roots", 0);
  MUST(file >= 0 && ftruncate(file, HEAD) == 0);
  char *shared = map_file(file, MAP_SHARED), *private = map_file(file, MAP_PRIVATE);
  allocate_canaries((void**)shared, CANARY_COUNT);
  allocate_canaries((void**)(private + HEAD / 2), CANARY_COUNT);
  pthread_t leaking_thread = start_leaking_thread();
  for (; is_leaking; usleep(200)) {
    MUST(ftruncate(file, SIZE) == 0);
    memset(shared + HEAD, 0xdd, SIZE - HEAD);
    memset(private + HEAD, 0xdd, SIZE - HEAD);
    MUST(ftruncate(file, HEAD) == 0);
  }
  join_thread(leaking_thread);
  check_canaries((void**)shared, CANARY_COUNT);
  check_canaries((void**)(private + HEAD / 2), CANARY_COUNT);
}

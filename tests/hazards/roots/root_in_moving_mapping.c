// A mapping holds its blocks while mremap moves it, unwritten, to places already scanned.
#include "case.h"

constexpr size_t SIZE = 64 * KIB;
constexpr size_t PLACES = 64;

int main() {
  allocate_long_live_list();
  char* places[PLACES];
  for (size_t i = 0; i < PLACES; i++)
    places[i] = memset(map_anonymous(SIZE, MAP_PRIVATE), 0xdd, SIZE);
  size_t current = 0;
  allocate_canaries((void**)places[current], CANARY_COUNT);
  pthread_t leaking_thread = start_leaking_thread();
  for (; is_leaking; usleep(100)) {
    size_t next = (current + 1 + (size_t)random() % (PLACES - 1)) % PLACES;
    // The old place stays mapped and empty, so that nothing else can move in.
    if (mremap(places[current], SIZE, SIZE, MREMAP_MAYMOVE | MREMAP_FIXED | MREMAP_DONTUNMAP,
               places[next]) == MAP_FAILED) {
      if (errno == EINVAL) SKIP("this kernel has no MREMAP_DONTUNMAP");
      FAIL("mremap failed: %m");
    }
    current = next;
  }
  join_thread(leaking_thread);
  check_canaries((void**)places[current], CANARY_COUNT);
}

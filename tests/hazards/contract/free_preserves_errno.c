// free leaves errno alone, for every size and during collections.
#include "case.h"

int main() {
  pthread_t leaking_thread = start_leaking_thread();
  for (; is_leaking; usleep(100)) {
    for (size_t size = 1; size <= 64 * MIB; size *= 2) {
      void* block = malloc(size);
      MUST(block);
      errno = EDOM;
      free(block);
      free(nullptr);
      EXPECT(errno == EDOM, "freeing %zu bytes set errno: %m", size);
    }
  }
  join_thread(leaking_thread);
}

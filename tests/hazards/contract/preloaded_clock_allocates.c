// Another preloaded library replaces clock_gettime with one that allocates and gives a false time,
// as libfaketime does. The allocator neither re-enters itself nor uses that time.
#ifdef CASE_PLUGIN
#include <stdlib.h>
#include <time.h>

int clock_call_count;

int clock_gettime(clockid_t, struct timespec* time) {
  clock_call_count++;
  free(malloc(1 << 20));
  *time = (struct timespec){};
  return 0;
}
#else
#include "preload.h"

int main(int argc, char** argv) {
  if (argc == 1) {
    char plugin[4096];
    snprintf(plugin, sizeof plugin, "%s.so", argv[0]);
    restart_with_preload(argv, plugin);
  }
  const int* call_count = dlsym(RTLD_DEFAULT, "clock_call_count");
  MUST(call_count);
  expect_usual_roots_hold(CYCLE_BYTES);
  EXPECT(*call_count == 0, "the allocator called clock_gettime %d times", *call_count);
}
#endif

// thrd_create passes its argument and its result through the start routine of the library.
#include "case.h"

#include <threads.h>

static int return_after_leaking(void* canary) {
  leak_bytes(CYCLE_BYTES);
  check_canary(canary, 0);
  return -7;
}

int main() {
  thrd_t thread;
  int result = 0;
  MUST(thrd_create(&thread, return_after_leaking, allocate_canary(0)) == thrd_success);
  MUST(thrd_join(thread, &result) == thrd_success);
  EXPECT(result == -7, "the thread's result is %d, expected -7", result);
}

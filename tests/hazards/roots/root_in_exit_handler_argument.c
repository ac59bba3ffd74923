// Blocks held only as arguments of on_exit and __cxa_atexit handlers survive.
#include "case.h"

int __cxa_atexit(void (*handler)(void*), void* argument, void* library);

static size_t pending;

static void check_argument(void* canary) { check_canary(canary, --pending); }
static void check_status_and_argument(int, void* canary) { check_argument(canary); }
static void expect_all_ran() { EXPECT(pending == 0, "%zu exit handlers did not run", pending); }

OPAQUE void register_canary(size_t id) {
  if (id % 2)
    MUST(on_exit(check_status_and_argument, allocate_canary(id)) == 0);
  else
    MUST(__cxa_atexit(check_argument, allocate_canary(id), nullptr) == 0);
}

int main() {
  MUST(atexit(expect_all_ran) == 0);
  for (; pending < CANARY_COUNT; pending++) register_canary(pending);
  leak_bytes(LEAK_BYTES);
}

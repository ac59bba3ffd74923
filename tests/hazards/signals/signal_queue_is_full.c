// Collections neither hang nor lose blocks when no real-time signal can be queued.
#include "case.h"

int main() {
  MUST(setrlimit(RLIMIT_SIGPENDING, &(struct rlimit){}) == 0);
  void* slots[CANARY_COUNT];
  allocate_canaries(slots, CANARY_COUNT);
  join_thread(start_leaking_thread());
  check_canaries(slots, CANARY_COUNT);
}

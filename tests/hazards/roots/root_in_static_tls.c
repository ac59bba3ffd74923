// Blocks held only by thread-local variables survive, in the main thread and in another.
#include "case.h"

static thread_local void* slots[CANARY_COUNT];

static void* other_thread(void*) {
  expect_slots_hold(slots);
  return nullptr;
}

int main() {
  allocate_canaries(slots, CANARY_COUNT);
  join_thread(start_thread(other_thread, nullptr));
  check_canaries(slots, CANARY_COUNT);
}

// With a ring that bypasses libc, cycles complete while it is idle and at no other time.
#include "ring.h"

int main() {
  struct ring ring = create_ring(8, true);
  overwrite_completions(&ring);
  leak_bytes(CYCLE_BYTES);

  is_cycle_required = false;
  expect_reads_hold(&ring);
  if (get_collector_stats) {
    const char* reason = get_collector_stats().why_last_abandoned;
    EXPECT(reason && strstr(reason, "io_uring"), "cycles were abandoned because: %s", reason);
  }

  is_cycle_required = true;
  leak_bytes(CYCLE_BYTES);

  is_cycle_required = false;
  expect_multishot_requests_hold(&ring);
}

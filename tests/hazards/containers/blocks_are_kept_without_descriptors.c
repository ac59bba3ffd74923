// With a full descriptor table under an inherited hard limit, /proc cannot be opened. Blocks are
// kept, the statistics say why, and cycles complete once descriptors are free again.
#include "case.h"

#include <fcntl.h>

int main(int argc, char** argv) {
  if (argc == 1) {
    MUST(setrlimit(RLIMIT_NOFILE, &(struct rlimit){64, 64}) == 0);
    restart_case(argv);
  }
  while (open("/dev/null", O_RDONLY) >= 0) {
  }
  is_cycle_required = false;
  expect_usual_roots_hold(CYCLE_BYTES);
  // A process with CAP_SYS_RESOURCE raises its limit instead.
  if (get_collector_stats && get_cycle_count() == 0) {
    const char* reason = get_collector_stats().why_last_abandoned;
    EXPECT(reason && strstr(reason, "/proc"), "cycles were abandoned because: %s", reason);
  }
  closefrom(3);
  is_cycle_required = true;
  expect_usual_roots_hold(CYCLE_BYTES);
}

// Every descriptor below the soft limit is in use before the first cycle. Cycles complete, and the
// limit stays as it was.
#include "case.h"

#include <fcntl.h>

int main() {
  struct rlimit limit;
  MUST(getrlimit(RLIMIT_NOFILE, &limit) == 0);
  if (limit.rlim_max < 512) SKIP("the hard RLIMIT_NOFILE is only %lu", limit.rlim_max);
  limit.rlim_cur = 256;
  MUST(setrlimit(RLIMIT_NOFILE, &limit) == 0);
  while (open("/dev/null", O_RDONLY) >= 0) {
  }
  expect_usual_roots_hold(CYCLE_BYTES);
  MUST(getrlimit(RLIMIT_NOFILE, &limit) == 0);
  EXPECT(limit.rlim_cur == 256, "the soft limit is now %lu", limit.rlim_cur);
}

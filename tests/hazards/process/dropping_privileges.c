// After setuid no thread of the process is still root, and live blocks survive.
#include "case.h"

#include <glob.h>

constexpr uid_t NOBODY = 65534;

static void expect_unprivileged(const char* status_path) {
  FILE* status = fopen(status_path, "r");
  if (!status) return;  // The thread has ended.
  char line[256];
  for (unsigned real, effective; fgets(line, sizeof line, status);)
    if (sscanf(line, "Uid: %u %u", &real, &effective) == 2)
      EXPECT(real == NOBODY && effective == NOBODY, "%s shows user %u", status_path, effective);
  fclose(status);
}

int main() {
  leak_bytes(LEAK_BYTES / 4);
  if (setgid(NOBODY) != 0 || setuid(NOBODY) != 0) SKIP("cannot change user: %m");
  expect_usual_roots_hold(LEAK_BYTES);

  glob_t threads;
  MUST(glob("/proc/self/task/*/status", 0, nullptr, &threads) == 0);
  for (size_t i = 0; i < threads.gl_pathc; i++) expect_unprivileged(threads.gl_pathv[i]);
}

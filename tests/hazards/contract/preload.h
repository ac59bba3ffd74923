#pragma once

#include "case.h"

// Starts the case again with `libraries` preloaded after the allocator under test.
[[noreturn]] static inline void restart_with_preload(char** argv, const char* libraries) {
  const char* inherited = getenv("LD_PRELOAD");
  char preload[8192];
  snprintf(preload, sizeof preload, "%s %s", inherited ? inherited : "", libraries);
  MUST(setenv("LD_PRELOAD", preload, 1) == 0);
  restart_case(argv);
}

// A process in secure-execution mode, such as a setuid program, ignores GCMALLOC_OPTIONS. The
// dynamic linker ignores LD_PRELOAD there too, so the case loads the library itself.
#include "case.h"

#include <sys/auxv.h>

static char** arguments;

static void restart_with_bad_option(size_t is_secure) {
  MUST(setenv("CASE_LIBRARY", getenv("LD_PRELOAD"), 1) == 0 && unsetenv("LD_PRELOAD") == 0);
  MUST(setenv("GCMALLOC_OPTIONS", "no_such_option=1", 1) == 0);
  if (is_secure && setegid(getegid() + 1) != 0) SKIP("cannot change the group: %m");
  restart_case(arguments);
}

int main(int argc, char** argv) {
  if (argc == 2) {
    EXPECT(dlopen(getenv("CASE_LIBRARY"), RTLD_NOW), "%s", dlerror());
    EXPECT(getauxval(AT_SECURE), "the bad option was accepted");
    return 0;
  }
  if (!get_collector_stats) SKIP("gcmalloc is not preloaded");
  arguments = argv;
  expect_child_fails("a bad option", restart_with_bad_option, false, W_EXITCODE(2, 0),
                     "no_such_option");
  restart_with_bad_option(true);
}

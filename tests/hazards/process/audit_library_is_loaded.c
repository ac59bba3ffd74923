// With LD_AUDIT, the static TLS of all libraries has to fit a surplus of about 1.6 KiB.
#ifdef CASE_PLUGIN
#include <unistd.h>

unsigned la_version(unsigned version) { return getpid() > 0 ? version : 0; }  // Needs its own libc.
#else
#include "case.h"

int main(int argc, char** argv) {
  if (argc == 1) {
    char plugin[4096];
    snprintf(plugin, sizeof plugin, "%s.so", argv[0]);
    MUST(setenv("LD_AUDIT", plugin, 1) == 0);
    restart_case(argv);
  }
  expect_usual_roots_hold(CYCLE_BYTES);
}
#endif

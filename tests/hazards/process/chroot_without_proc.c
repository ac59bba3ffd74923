// Live blocks survive after a chroot to where there is no /proc, also if held by a newer mapping.
#include "case.h"

int main() {
  leak_bytes(LEAK_BYTES / 4);
  char jail[] = "jail.XXXXXX";
  MUST(mkdtemp(jail) && chdir(jail) == 0);
  char from_inside[sizeof jail + 3];
  snprintf(from_inside, sizeof from_inside, "../%s", jail);
  MUST(rmdir(from_inside) == 0);  // An unlinked directory serves as well and needs no clean-up.
  if (chroot(".") != 0) SKIP("cannot chroot: %m");
  expect_usual_roots_hold(LEAK_BYTES);
}

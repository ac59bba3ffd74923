// Leaks stay bounded after the program has closed every descriptor, as daemons do.
#include "case.h"

int main() {
  leak_bytes(LEAK_BYTES / 4);
  closefrom(3);
  expect_leak_is_bounded(leak_small_blocks);
}

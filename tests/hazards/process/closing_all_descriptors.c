// After closing every descriptor, new ones count up from 3 and only the program touches them.
#include "case.h"

#include <sys/syscall.h>

constexpr int FILES = 32;
static const char CONTENT[] = "owned by the program";

static void close_and_reopen(bool by_range) {
  if (by_range)
    MUST(syscall(SYS_close_range, 3, ~0U, 0) == 0);
  else
    for (int descriptor = 3; descriptor < 4096; descriptor++) close(descriptor);

  for (int expected = 3; expected < 3 + FILES; expected++) {
    int file = memfd_create("data", 0);
    EXPECT(file == expected, "got descriptor %d instead of %d", file, expected);
    MUST(pwrite(file, CONTENT, sizeof CONTENT, 0) == sizeof CONTENT);
  }
  expect_usual_roots_hold(LEAK_BYTES / 2);
  for (int file = 3; file < 3 + FILES; file++) {
    char found[2 * sizeof CONTENT];
    EXPECT(read(file, found, sizeof found) == sizeof CONTENT && strcmp(found, CONTENT) == 0,
           "descriptor %d was closed, read or written behind the program's back", file);
  }
  EXPECT(dup(3) == 3 + FILES, "the lowest free descriptor was taken");
}

int main() {
  leak_bytes(LEAK_BYTES / 4);
  close_and_reopen(true);
  close_and_reopen(false);
}

// A program that probes for open descriptors finds only its own, also after collections.
#include "case.h"

#include <fcntl.h>
#include <sys/stat.h>

int main() {
  closefrom(3);
  expect_usual_roots_hold(LEAK_BYTES / 2);
  for (int file = 3; file < 2048; file++) {
    EXPECT(fstat(file, &(struct stat){}) == -1 && errno == EBADF, "fstat finds descriptor %d",
           file);
    EXPECT(fcntl(file, F_GETFD) == -1 && errno == EBADF, "fcntl finds descriptor %d", file);
    EXPECT(close(file) == -1 && errno == EBADF, "close finds descriptor %d", file);
  }
}

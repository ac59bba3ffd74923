// dup2 can take any descriptor number, after which only the program touches it.
#include "case.h"

#include <fcntl.h>
#include <sys/stat.h>

static const char CONTENT[] = "owned by the program";

static int usable_descriptors() {
  struct rlimit limit;
  MUST(getrlimit(RLIMIT_NOFILE, &limit) == 0);
  limit.rlim_cur = limit.rlim_max;
  MUST(setrlimit(RLIMIT_NOFILE, &limit) == 0);
  return limit.rlim_cur < 2049 ? (int)limit.rlim_cur : 2049;
}

int main() {
  leak_bytes(LEAK_BYTES / 4);
  int end = usable_descriptors(), file = memfd_create("data", 0);
  struct stat original, found;
  MUST(pwrite(file, CONTENT, sizeof CONTENT, 0) == sizeof CONTENT && fstat(file, &original) == 0);
  for (int copy = 3; copy < end; copy++)
    EXPECT(dup2(file, copy) == copy, "dup2 to %d failed: %m", copy);

  expect_usual_roots_hold(LEAK_BYTES);

  for (int copy = 3; copy < end; copy++)
    EXPECT(fstat(copy, &found) == 0 && found.st_ino == original.st_ino && fcntl(copy, F_GETFD) == 0,
           "descriptor %d was closed or replaced", copy);
  char text[2 * sizeof CONTENT];
  EXPECT(read(file, text, sizeof text) == sizeof CONTENT && strcmp(text, CONTENT) == 0,
         "the file was read or written behind the program's back");
}

// gcmalloc-memcheck runs `gcmalloc memcheck`. It is a program of its own because tools take
// valgrind's path as one word, and may call it through a link of any name.

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

int main(int argc, char** argv) {
  static const char kCommand[] = "/gcmalloc";
  char path[PATH_MAX + sizeof kCommand] = {};
  if (readlink("/proc/self/exe", path, PATH_MAX) > 0) {
    memcpy(strrchr(path, '/'), kCommand, sizeof kCommand);
    char* arguments[argc + 2];
    arguments[0] = path;
    arguments[1] = "memcheck";
    for (int index = 1; index <= argc; ++index) arguments[index + 1] = argv[index];
    execv(path, arguments);
  }
  fprintf(stderr, "gcmalloc-memcheck: cannot run %s: %s\n", path, strerror(errno));
  return 126;
}

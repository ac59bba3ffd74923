// Formats two million log lines and forgets to free them, as a long-running service might.
// Prints a checksum of the lines, and its peak memory use on standard error.
#define _GNU_SOURCE
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>

constexpr unsigned REQUESTS = 2'000'000;
constexpr unsigned REMEMBERED = 1000;

static char* format_line(unsigned request) {
  char* line;
  if (asprintf(&line,
               "request=%08u method=GET path=/catalogue/items/%u status=200 bytes=%u "
               "agent=\"Mozilla/5.0 (X11; Linux x86_64)\"",
               request, request % 9973, request % 65521) < 0) {
    perror("asprintf");
    exit(1);
  }
  return line;
}

static unsigned long add_to_checksum(unsigned long checksum, const char* line) {
  for (; *line; line++) checksum = checksum * 31 + (unsigned char)*line;
  return checksum;
}

int main() {
  // A line is read long after it was made, so the checksum shows whether live blocks survive.
  static char* recent[REMEMBERED];
  unsigned long checksum = 0;
  for (unsigned request = 0; request < REQUESTS; request++) {
    char** oldest = &recent[request % REMEMBERED];
    if (*oldest) checksum = add_to_checksum(checksum, *oldest);
    *oldest = format_line(request);  // The bug: the old line is not freed.
  }
  printf("%u requests, checksum %016lx\n", REQUESTS, checksum);

  struct rusage usage;
  getrusage(RUSAGE_SELF, &usage);
  fprintf(stderr, "peak RSS %ld MiB\n", usage.ru_maxrss / 1024);
}

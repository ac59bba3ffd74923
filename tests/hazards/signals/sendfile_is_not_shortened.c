// A cycle does not make sendfile to a blocking socket return a partial count.
#include "case.h"

#include <sys/sendfile.h>
#include <sys/socket.h>

constexpr size_t SIZE = 8 * MIB;
static int ends[2];

static void* receive_after_leaking(void*) {
  usleep(50000);
  leak_bytes(LEAK_BYTES / 4);
  static char buffer[64 * KIB];
  while (read(ends[0], buffer, sizeof buffer) > 0) {
  }
  return nullptr;
}

int main(void) {
  MUST(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
  int source = memfd_create("source", 0);
  MUST(ftruncate(source, SIZE) == 0);
  start_thread(receive_after_leaking, nullptr);
  ssize_t count = sendfile(ends[1], source, nullptr, SIZE);
  EXPECT(count == SIZE, "sendfile returned %zd of %zu bytes", count, SIZE);
}

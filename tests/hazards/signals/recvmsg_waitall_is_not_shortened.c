// A cycle does not make recvmsg with MSG_WAITALL return a partial count.
#include "case.h"

#include <sys/socket.h>

static int ends[2];

static void* send_around_leaking(void*) {
  MUST(write(ends[1], "a", 1) == 1);
  usleep(50000);
  leak_bytes(LEAK_BYTES / 4);
  MUST(write(ends[1], "b", 1) == 1);
  return nullptr;
}

int main(void) {
  MUST(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
  start_thread(send_around_leaking, nullptr);
  char bytes[2];
  struct msghdr message = {.msg_iov = &(struct iovec){bytes, sizeof bytes}, .msg_iovlen = 1};
  ssize_t count = recvmsg(ends[0], &message, MSG_WAITALL);
  EXPECT(count == 2, "recvmsg returned %zd of 2 bytes", count);
}

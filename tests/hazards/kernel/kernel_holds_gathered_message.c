// Blocks whose only pointers were sent with writev or sendmsg survive.
#include "messages.h"

#include <sys/uio.h>

// Each call has an empty first part, so that looking at one part is not enough.
static ssize_t with_writev(int descriptor, const void* message, size_t size) {
  return writev(descriptor, (struct iovec[]){{"", 0}, {(void*)message, size}}, 2);
}

static ssize_t with_sendmsg(int descriptor, const void* message, size_t size) {
  struct iovec parts[] = {{"", 0}, {(void*)message, size}};
  return sendmsg(descriptor, &(struct msghdr){.msg_iov = parts, .msg_iovlen = 2}, 0);
}

int main() {
  int ends[2];
  MUST(pipe(ends) == 0);
  expect_messages_hold(with_writev, ends);
  MUST(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends) == 0);
  expect_messages_hold(with_sendmsg, ends);
}

// Blocks whose only pointers are waiting in a stream or datagram socket pair survive.
#include "messages.h"

int main() {
  int ends[2];
  MUST(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
  expect_messages_hold(write, ends);
  MUST(socketpair(AF_UNIX, SOCK_DGRAM, 0, ends) == 0);
  expect_messages_hold(with_send, ends);
}

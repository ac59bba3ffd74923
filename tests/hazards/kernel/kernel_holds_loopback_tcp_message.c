// Blocks whose only pointers are waiting in a TCP connection to the process itself survive.
#include "loopback.h"
#include "messages.h"

int main() {
  int ends[2];
  connect_over_loopback(ends);
  expect_messages_hold(write, ends);
  expect_messages_hold(with_send, ends);
}

// Blocks whose only pointers are waiting in a pipe survive.
#include "messages.h"

int main() {
  int ends[2];
  MUST(pipe(ends) == 0);
  expect_messages_hold(write, ends);
}

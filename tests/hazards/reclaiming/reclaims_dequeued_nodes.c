// The first node is quarantined, and a deep call leaves its address below the stack pointer.
#include "queue.h"

OPAQUE void leave_stale_word(void) {
  struct node* volatile frame[8 * KIB];
  frame[0] = tail;
  MUST(frame[0]);
}

int main() {
  tail = calloc(1, sizeof *tail);
  leak_queue_nodes();
  leave_stale_word();
  expect_leak_is_bounded(leak_queue_nodes);
}

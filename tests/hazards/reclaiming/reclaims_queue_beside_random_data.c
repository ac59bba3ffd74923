// Random bytes, as of compressed data, look like tagged pointers to some of the nodes.
#include "queue.h"

static void* volatile random_data;

int main() {
  leak_bytes(32 * MIB);
  random_data = allocate_filled(16 * MIB);
  arc4random_buf(random_data, 16 * MIB);
  expect_leak_is_bounded(leak_queue_nodes);
}

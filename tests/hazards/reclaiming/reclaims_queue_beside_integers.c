// Integers in a live block look like offsets to some of the nodes.
#include "queue.h"

constexpr size_t COUNT = 4096;

static long* volatile integers;

int main() {
  leak_bytes(32 * MIB);
  integers = allocate_filled(COUNT * sizeof *integers);
  for (size_t index = 0; index < COUNT; index++) integers[index] = 8 * (random() % (long)(4 * MIB));
  expect_leak_is_bounded(leak_queue_nodes);
}

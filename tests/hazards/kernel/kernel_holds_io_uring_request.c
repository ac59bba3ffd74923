// Cycles complete beside io_uring requests that were submitted through syscall(). Their user_data
// and buffers survive after their queue entries have been reused.
#include "ring.h"

int main() {
  struct ring ring = create_ring(8, false);
  expect_reads_hold(&ring);
  expect_multishot_requests_hold(&ring);
}

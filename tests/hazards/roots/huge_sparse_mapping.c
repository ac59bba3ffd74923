// A mostly untouched 64 GiB mapping holds its few pointers without being read in full.
#include "case.h"

static void give_up(int) { FAIL("collections are too slow: the whole mapping is being read"); }

int main() {
  constexpr size_t size = 64 * KIB * MIB;
  char* region = mmap(nullptr, size, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (region == MAP_FAILED) SKIP("cannot reserve 64 GiB: %m");

  signal(SIGALRM, give_up);
  alarm(10);
  expect_slots_hold((void**)(region + size / 2));
}

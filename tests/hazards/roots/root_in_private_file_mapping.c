// Blocks held only by a private file mapping survive; its pages past end of file raise no SIGBUS.
#include "case.h"

int main() {
  int file = memfd_create("roots", 0);
  MUST(file >= 0 && ftruncate(file, 4 * KIB) == 0);
  void** slots = mmap(nullptr, MIB, PROT_READ | PROT_WRITE, MAP_PRIVATE, file, 0);
  MUST(slots != MAP_FAILED);
  expect_slots_hold(slots);
}

// Blocks held only by pointers with a tag in the low bits survive.
#include "case.h"

int main() {
  expect_offset_pointers_hold(BLOCK, 1, LEAK_BYTES / 2);
  expect_offset_pointers_hold(BLOCK, 7, LEAK_BYTES / 2);
}

// Blocks held only by pointers with a tag in the top 16 bits, as in NaN boxing, survive.
#include "case.h"

int main() {
  expect_offset_pointers_hold(BLOCK, 0x7ffc'0000'0000'0000, LEAK_BYTES / 2);  // quiet NaN
  expect_offset_pointers_hold(BLOCK, 0x0123'0000'0000'0000, LEAK_BYTES / 2);  // version counter
}

// Blocks held only by a private anonymous mapping survive, even one made by a direct system call.
#include "inline_call.h"

static void** map_without_libc(size_t size) {
  long address = call_inline(SYS_mmap, 0, (long)size, PROT_READ | PROT_WRITE,
                             MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  MUST(address > 0);
  return (void**)address;
}

int main() {
  leak_bytes(LEAK_BYTES / 4);  // The mappings appear after the first collections.
  void** through_libc = map_anonymous(MIB, MAP_PRIVATE);
  allocate_canaries(through_libc, CANARY_COUNT);
  expect_slots_hold(map_without_libc(MIB));
  check_canaries(through_libc, CANARY_COUNT);
}

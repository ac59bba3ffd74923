// Live random data, such as compressed media, does not keep leaked large blocks.
#include "case.h"

int main() {
  constexpr size_t words = 256 * MIB / sizeof(uint64_t);
  volatile uint64_t* noise = allocate_filled(256 * MIB);
  uint64_t state = 88172645463325252;
  for (size_t i = 0; i < words; i++) {
    state ^= state << 13, state ^= state >> 7, state ^= state << 17;
    noise[i] = state;
  }
  for (int leaked = 1; leaked <= 40; leaked++) {
    leak_sized_blocks(32 * MIB, 32 * MIB);
    struct rusage usage;
    MUST(getrusage(RUSAGE_SELF, &usage) == 0);
    EXPECT(usage.ru_maxrss < 900 * 1024, "%ld MiB resident after %d blocks", usage.ru_maxrss / 1024,
           leaked);
  }
  MUST(noise[words - 1] == state);
}

// Within 5 s of dropping 512 MiB, light allocation alone brings the process back under 128 MiB.
#include "case.h"

constexpr size_t SIZE = 4000;
constexpr size_t COUNT = 512 * MIB / SIZE;

static size_t resident_bytes() {
  size_t pages;
  FILE* statistics = fopen("/proc/self/statm", "r");
  MUST(statistics && fscanf(statistics, "%*s %zu", &pages) == 1);
  fclose(statistics);
  return pages * 4 * KIB;
}

int main() {
  static void* blocks[COUNT];
  for (size_t i = 0; i < COUNT; i++) blocks[i] = allocate_filled(SIZE);
  explicit_bzero(blocks, sizeof blocks);

  for (double deadline = get_time() + 5; resident_bytes() >= 128 * MIB; usleep(10'000)) {
    EXPECT(get_time() < deadline, "%zu MiB still resident", resident_bytes() / MIB);
    leak_bytes(64 * KIB);
  }
}

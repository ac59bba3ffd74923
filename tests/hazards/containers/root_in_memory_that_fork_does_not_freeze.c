// Without userfaultfd a forked child marks a snapshot. Memory that the child lacks or sees wiped is
// a root all the same, in a mapping or a block, whether or not the advice went through libc.
#include "inline_call.h"
#include "seccomp.h"

constexpr size_t SIZE = 4 * KIB;

int main() {
  deny_userfaultfd();
  for (int i = 0; i < 4; i++) allocate_long_live_list();
  void** tables[8];
  for (size_t i = 0; i < COUNT_OF(tables); i++) {
    tables[i] = i & 1 ? aligned_alloc(SIZE, SIZE) : map_anonymous(SIZE, MAP_PRIVATE);
    int advice = i & 2 ? MADV_DONTFORK : MADV_WIPEONFORK;
    MUST((i & 4 ? call_inline(SYS_madvise, (long)tables[i], SIZE, advice, 0, 0, 0)
                : madvise(tables[i], SIZE, advice)) == 0);
    allocate_canaries(tables[i], CANARY_COUNT);
  }
  // Slowly, as a service that suits snapshots does.
  join_thread(start_leaking_thread());
  for (size_t i = 0; i < COUNT_OF(tables); i++) check_canaries(tables[i], CANARY_COUNT);
}

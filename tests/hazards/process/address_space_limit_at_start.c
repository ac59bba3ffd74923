// A program started under an RLIMIT_AS of 1 GiB has room for heap, mappings and threads.
#include "case.h"

int main(int argc, char** argv) {
  if (argc == 1) {
    MUST(setrlimit(RLIMIT_AS, &(struct rlimit){1024 * MIB, 1024 * MIB}) == 0);
    restart_case(argv);
  }
  void* slots[CANARY_COUNT];
  allocate_canaries(slots, CANARY_COUNT);
  map_anonymous(256 * MIB, MAP_PRIVATE);
  join_thread(start_leaking_thread());
  check_canaries(slots, CANARY_COUNT);
}

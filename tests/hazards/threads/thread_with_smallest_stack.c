// A thread with a stack of 16 KiB, the minimum, can allocate and be stopped for collections.
#include "case.h"

static void* run_thread(void*) {
  void* canary = allocate_canary(0);
  for (size_t leaked = 0; leaked < LEAK_BYTES / 4; leaked += BLOCK) allocate_filled(BLOCK);
  while (is_leaking) usleep(1000);
  check_canary(canary, 0);
  return nullptr;
}

int main() {
  pthread_t leaking_thread = start_leaking_thread(), small;
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  MUST(pthread_attr_setstacksize(&attributes, 16 * KIB) == 0);
  MUST((errno = pthread_create(&small, &attributes, run_thread, nullptr)) == 0);
  join_thread(small);
  join_thread(leaking_thread);
}

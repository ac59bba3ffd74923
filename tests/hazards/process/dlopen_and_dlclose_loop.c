// Libraries load and unload during collections, and their static data holds blocks meanwhile.
#include "case.h"

#ifdef CASE_PLUGIN

static void* slots[32];

// Both run with the loader's lock held.
[[gnu::constructor]] static void on_load() { allocate_canaries(slots, 32); }

[[gnu::destructor]] static void on_unload() {
  leak_bytes(32 * KIB);
  check_canaries(slots, 32);
}

#else

int main(int, char** argv) {
  pthread_t leaking_thread = start_leaking_thread();
  for (int loads = 0; is_leaking && loads < 4000; loads++) {
    void* plugin = open_plugin(argv);
    usleep(1000);
    MUST(dlclose(plugin) == 0);
  }
  join_thread(leaking_thread);
}

#endif

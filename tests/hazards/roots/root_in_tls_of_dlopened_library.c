// Blocks held only by thread-local variables of a dlopened library survive.
#include "case.h"

#ifdef CASE_PLUGIN

void** plugin_slots() {
  static thread_local void* slots[CANARY_COUNT];
  return slots;
}

#else

static void** (*plugin_slots)();

// The loader takes this storage from malloc, so the case must not keep its address either.
OPAQUE void allocate_canaries_in_plugin() { allocate_canaries(plugin_slots(), CANARY_COUNT); }

static void* other_thread(void*) {
  allocate_canaries_in_plugin();
  leak_bytes(LEAK_BYTES);
  check_canaries(plugin_slots(), CANARY_COUNT);
  return nullptr;
}

int main(int, char** argv) {
  MUST(plugin_slots = dlsym(open_plugin(argv), "plugin_slots"));
  allocate_canaries_in_plugin();
  clear_stack();
  join_thread(start_thread(other_thread, nullptr));
  check_canaries(plugin_slots(), CANARY_COUNT);
}

#endif

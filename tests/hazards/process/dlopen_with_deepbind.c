// A library opened with RTLD_DEEPBIND prefers glibc's malloc, yet blocks cross in both directions.
#include "case.h"

#ifdef CASE_PLUGIN

void* plugin_allocate_canary(size_t id) { return allocate_canary(id); }
void* plugin_realloc(void* block, size_t size) { return realloc(block, size); }
void* plugin_calloc(size_t count, size_t size) { return calloc(count, size); }
void plugin_free(void* block) { free(block); }

// strdup allocates inside glibc, which binds to the preloaded malloc.
[[gnu::constructor]] static void on_load() { free(strdup("crosses before dlopen returns")); }

#else

int main(int, char** argv) {
  void* plugin = open_plugin_with(argv, RTLD_LAZY | RTLD_DEEPBIND);
  typeof(allocate_canary)* their_canary = dlsym(plugin, "plugin_allocate_canary");
  typeof(realloc)* their_realloc = dlsym(plugin, "plugin_realloc");
  typeof(calloc)* their_calloc = dlsym(plugin, "plugin_calloc");
  typeof(free)* their_free = dlsym(plugin, "plugin_free");
  MUST(their_canary && their_realloc && their_calloc && their_free);

  // Each side's table is all that holds the other side's blocks.
  void **ours = their_calloc(CANARY_COUNT, sizeof *ours),
       **theirs = allocate_filled(CANARY_COUNT * sizeof *theirs);
  allocate_canaries(ours, CANARY_COUNT);
  for (size_t i = 0; i < CANARY_COUNT; i++) theirs[i] = their_canary(i);
  leak_bytes(LEAK_BYTES / 2);
  for (size_t i = 0; i < CANARY_COUNT; i += 2) {
    MUST(ours[i] = their_realloc(ours[i], 3 * BLOCK));
    MUST(theirs[i] = reallocarray(theirs[i], 3, BLOCK));
  }
  leak_bytes(LEAK_BYTES / 2);
  check_canaries(ours, CANARY_COUNT);
  check_canaries(theirs, CANARY_COUNT);
  for (size_t i = 0; i < CANARY_COUNT; i++) {
    their_free(ours[i]);
    free(theirs[i]);
  }
  free(ours);
  their_free(theirs);
}

#endif

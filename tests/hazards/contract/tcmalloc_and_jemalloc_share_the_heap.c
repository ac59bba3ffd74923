// With tcmalloc and jemalloc loaded too, their interfaces use and describe this heap.
#include "preload.h"

#include <malloc.h>

static void* find_function(const char* name) {
  void* function = dlsym(RTLD_DEFAULT, name);
  EXPECT(function, "%s is not defined", name);
  return function;
}

#define CALL(Result, name, ...) \
  ((Result (*)(size_t, size_t, size_t))find_function(name))(__VA_ARGS__)

int main(int argc, char** argv) {
  if (argc == 1) {
    restart_with_preload(argv, "libtcmalloc_minimal.so.4 libjemalloc.so.2");
  }
  if (!dlsym(RTLD_DEFAULT, "tc_version")) SKIP("libtcmalloc_minimal.so.4 is not installed");
  CALL(void, "MallocExtension_MarkThreadIdle", 0, 0, 0);
  CALL(void, "MallocExtension_MarkThreadBusy", 0, 0, 0);

  const char* const forms[] = {"tc_malloc",      "tc_new",         "tc_newarray",
                               "tc_new_nothrow", "tc_new_aligned", "tc_newarray_aligned_nothrow"};
  for (size_t i = 0; i < COUNT_OF(forms); i++) free(CALL(void*, forms[i], 100, 64, 0));
  CALL(void, "tc_deletearray_sized", (size_t)malloc(100), 100, 0);

  void* block = allocate_filled(8 * MIB);
  size_t allocated = 0;
  MUST(CALL(int, "MallocExtension_GetNumericProperty", (size_t)"generic.current_allocated_bytes",
            (size_t)&allocated, 0));
  EXPECT(allocated >= 8 * MIB, "generic.current_allocated_bytes is %zu", allocated);

  // MallocExtension::instance()->GetAllocatedSize(block), at the slot that tcmalloc's own table
  // has.
  void** base_table = (void**)find_function("_ZTV15MallocExtension") + 2;
  void* base_method = find_function("_ZN15MallocExtension16GetAllocatedSizeEPKv");
  size_t slot = 0;
  while (base_table[slot] != base_method) slot++;
  size_t (***instance)(void*, void*) = CALL(void*, "_ZN15MallocExtension8instanceEv", 0, 0, 0);
  MUST((*instance)[slot](instance, block) == malloc_usable_size(block));

  int (*control)(const char*, void*, size_t*, void*, size_t) = find_function("mallctl");
  unsigned cache = 0;
  MUST(control("tcache.create", &cache, &(size_t){sizeof cache}, nullptr, 0) == 0);
  MUST(control("arenas.lookup", &cache, &(size_t){sizeof cache}, &block, sizeof block) == ENOENT);
  free(block);
}

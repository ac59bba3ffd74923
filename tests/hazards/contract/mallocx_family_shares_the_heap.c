// Programs built for jemalloc mix its own entry points with malloc and free.
#include "case.h"

#include <malloc.h>

constexpr int ZERO = 0x40;        // MALLOCX_ZERO
constexpr int ALIGN_4096 = 12;    // MALLOCX_LG_ALIGN(12)
constexpr int NO_CACHE = 1 << 8;  // MALLOCX_TCACHE_NONE

static void* (*mallocx)(size_t size, int flags);
static void* (*rallocx)(void* block, size_t size, int flags);
static size_t (*xallocx)(void* block, size_t size, size_t extra, int flags);
static size_t (*sallocx)(const void* block, int flags);
static size_t (*nallocx)(size_t size, int flags);
static void (*dallocx)(void* block, int flags);
static void (*sdallocx)(void* block, size_t size, int flags);

#define LOOK_UP(name) EXPECT((name) = dlsym(RTLD_DEFAULT, #name), #name " is not defined")

static void check_sizes_and_flags(size_t size) {
  free(allocate_filled(size));
  char* block = mallocx(size, ZERO | ALIGN_4096);
  EXPECT(block && (uintptr_t)block % 4096 == 0, "mallocx(%zu) gave %p", size, (void*)block);
  for (size_t i = 0; i < size; i++) EXPECT(block[i] == 0, "mallocx(%zu) is not zeroed", size);
  free(block);

  MUST(block = mallocx(size, 0));
  size_t usable = sallocx(block, 0);
  EXPECT(usable >= size && usable == malloc_usable_size(block) && usable == nallocx(size, 0),
         "sallocx, nallocx and malloc_usable_size disagree on %zu bytes", size);
  EXPECT(xallocx(block, usable, 0, 0) == usable, "xallocx changed a block of %zu bytes", usable);
  sdallocx(block, size, 0);
  dallocx(allocate_filled(size), NO_CACHE);
}

int main() {
  LOOK_UP(mallocx);
  LOOK_UP(rallocx);
  LOOK_UP(xallocx);
  LOOK_UP(sallocx);
  LOOK_UP(nallocx);
  LOOK_UP(dallocx);
  LOOK_UP(sdallocx);
  for (size_t size = 1; size < 4 * MIB; size *= 3) check_sizes_and_flags(size);

  void** slots = mallocx(CANARY_COUNT * sizeof *slots, 0);
  allocate_canaries(slots, CANARY_COUNT);
  for (size_t i = 0; i < CANARY_COUNT; i++) MUST(slots[i] = rallocx(slots[i], 2 * BLOCK + i, 0));
  MUST(slots = reallocarray(slots, 64 * CANARY_COUNT, sizeof *slots));
  leak_bytes(LEAK_BYTES / 2);
  check_canaries(slots, CANARY_COUNT);
}

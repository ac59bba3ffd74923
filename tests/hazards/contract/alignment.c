// Blocks aligned to as much as 2 MiB are aligned, hold pointers and can be reallocated and freed.
#include "case.h"

#include <malloc.h>

static void* with_posix_memalign(size_t alignment, size_t size) {
  void* block;
  return posix_memalign(&block, alignment, size) == 0 ? block : nullptr;
}

int main() {
  void* (*const allocators[])(size_t, size_t) = {aligned_alloc, memalign, with_posix_memalign};
  void** blocks[CANARY_COUNT];
  size_t count = 0;
  for (size_t alignment = 8; alignment <= 2 * MIB; alignment *= 2) {
    for (size_t i = 0; i < 6; i++, count++) {
      size_t size = i < 3 ? 24 : 2 * alignment;
      void** block = blocks[count] = allocators[i % 3](alignment, size);
      EXPECT(block && (uintptr_t)block % alignment == 0, "%zu bytes aligned to %zu gave %p", size,
             alignment, (void*)block);
      memset(block, 0xdd, size);
      *block = allocate_canary(count);
    }
  }
  leak_bytes(LEAK_BYTES);
  for (size_t i = 0; i < count; i++) {
    void** block = i % 2 ? realloc(blocks[i], 1000) : blocks[i];
    MUST(block);
    check_canary(*block, i);
    free(block);
  }
  EXPECT(posix_memalign(&(void*){}, 24, 8) == EINVAL, "an alignment of 24 was accepted");
  for (size_t size = 16; size <= 4 * KIB; size++)
    EXPECT((uintptr_t)allocate_filled(size) % 16 == 0, "malloc(%zu) is not aligned to 16", size);
}

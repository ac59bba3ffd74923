// operator new and delete use the malloc and free that the executable defines.
#include "case.h"

#include <new>

alignas(64) static char arena[MIB];
static size_t used_bytes, free_count;

extern "C" {
void* malloc(size_t size) noexcept {
  void* block = arena + used_bytes;
  used_bytes += (size + 64) & -64ul;
  return block;
}
void* aligned_alloc(size_t, size_t size) noexcept { return malloc(size); }
void* calloc(size_t count, size_t size) noexcept { return malloc(count * size); }
void* realloc(void* block, size_t size) noexcept {
  return block ? memmove(malloc(size), block, size) : malloc(size);
}
void free(void*) noexcept { free_count++; }
}

int main() {
  constexpr std::align_val_t alignment{64};
  void* blocks[] = {operator new(1),
                    operator new[](1),
                    operator new(1, std::nothrow),
                    operator new[](1, std::nothrow),
                    operator new(1, alignment),
                    operator new[](1, alignment, std::nothrow)};
  for (size_t i = 0; i < COUNT_OF(blocks); i++)
    EXPECT(blocks[i] >= arena && blocks[i] < arena + MIB, "form %zu bypassed malloc", i);
  std::set_new_handler(nullptr);  // Links the C++ runtime.
  size_t initial_free_count = free_count;
  operator delete(blocks[0]);
  operator delete[](blocks[1]);
  operator delete(blocks[4], alignment);
  EXPECT(free_count == initial_free_count + 3, "3 deletions called free %zu times",
         free_count - initial_free_count);
}

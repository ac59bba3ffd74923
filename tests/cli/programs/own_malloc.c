// Defines malloc and loses 1,000 blocks. With FORWARDS, its malloc only wraps libc's.

#include <stddef.h>

#ifdef FORWARDS
void* __libc_malloc(size_t size);
void* malloc(size_t size) { return __libc_malloc(size); }
#else
void* malloc(size_t size) {
  alignas(16) static char arena[1 << 20];
  static size_t used;
  used += (size | 15) + 1;
  return used <= sizeof arena ? arena + used - ((size | 15) + 1) : nullptr;
}
void free(void* block) { (void)block; }
#endif

int main(void) {
  static void* volatile sink;
  for (int index = 0; index < 1000; ++index) sink = malloc(100);
  sink = nullptr;
  return sink != nullptr;
}

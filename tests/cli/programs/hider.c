// Holds blocks through disguised addresses, and uses them as its argument says.

#define _GNU_SOURCE
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { kBlockCount = 20'000, kBlockSize = 700, kFillByte = 'x' };

// No decoder undoes a multiplication. The second factor is the inverse of the first.
constexpr uintptr_t kMultiplier = 0x9e37'79b9'7f4a'7c15;
constexpr uintptr_t kInverse = 0xf1de'83e1'9937'733d;
static_assert(kMultiplier * kInverse == 1);

static volatile uintptr_t disguised[kBlockCount];

[[gnu::noipa]] static uintptr_t allocate_row(void) {
  return (uintptr_t)memset(malloc(kBlockSize), kFillByte, kBlockSize);
}

// Returns whether the block was intact.
static bool use_row(const char* use, char* row, int file) {
  if (strcmp(use, "leak") == 0) return true;
  if (strcmp(use, "system-call") == 0) return pwrite(file, row, kBlockSize, 0) == kBlockSize;
  if (strcmp(use, "write") == 0) ++row[1];
  const char* current = strcmp(use, "realloc") == 0 ? realloc(row, 2 * kBlockSize) : row;
  return current[kBlockSize - 1] == kFillByte;
}

int main(int, char** arguments) {
  const char* use = arguments[1];
  const bool is_shifted = strcmp(use, "shifted") == 0;
  for (int index = 0; index < kBlockCount; ++index) {
    disguised[index] = is_shifted ? allocate_row() >> 2 : allocate_row() * kMultiplier;
  }
  // The other blocks of the same stack are real leaks.
  const int stride = strcmp(use, "read-some") == 0 ? 20 : 1;
  const int file = memfd_create("rows", 0);
  for (int index = 0; index < kBlockCount; index += stride) {
    const uintptr_t address = is_shifted ? disguised[index] << 2 : disguised[index] * kInverse;
    if (!use_row(use, (char*)address, file)) return 1;
  }
}

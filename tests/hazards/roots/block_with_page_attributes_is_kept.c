// An unreachable block is not reclaimed while its pages have a protection or advice that the next
// block would inherit.
#include "masked_pointer.h"

constexpr size_t SIZE = 512 * KIB;
constexpr size_t PAGE = 4 * KIB;
constexpr size_t ATTRIBUTE_COUNT = 5;

OPAQUE void* allocate_masked_canary(size_t id) {
  const int advice[] = {MADV_DONTFORK, MADV_WIPEONFORK, MADV_DONTDUMP};
  char* canary = allocate_sized_canary(id, SIZE);
  char* page = canary + PAGE - (uintptr_t)canary % PAGE;
  size_t attribute = id % ATTRIBUTE_COUNT;
  if (attribute < COUNT_OF(advice)) {
    MUST(madvise(page, PAGE, advice[attribute]) == 0);
  } else {
    MUST((attribute == COUNT_OF(advice) ? mlock(page, PAGE) : mprotect(page, PAGE, PROT_READ)) ==
         0);
  }
  return toggle_mask(canary);
}

int main() {
  void* masked[3 * ATTRIBUTE_COUNT];
  for (size_t id = 0; id < COUNT_OF(masked); id++) masked[id] = allocate_masked_canary(id);
  leak_sized_blocks(LEAK_BYTES / 2, SIZE);
  for (size_t id = 0; id < COUNT_OF(masked); id++)
    check_sized_canary(toggle_mask(masked[id]), id, SIZE);
}

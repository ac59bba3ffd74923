// Whichever call makes a page of a block unreadable, cycles do not fault on it and the rest of the
// block holds pointers. After free, the pages of a large block are usable again.
#include "case.h"

#include <sys/shm.h>
#include <sys/syscall.h>
#include <sys/uio.h>

constexpr size_t PAGE = 4 * KIB;
constexpr int GUARD_INSTALL = 102;

// Each returns false if the kernel or the processor lacks the feature.

static bool with_guard_region(void* page) { return madvise(page, PAGE, GUARD_INSTALL) == 0; }

static bool with_process_madvise(void* page) {
  return syscall(SYS_process_madvise, syscall(SYS_pidfd_open, getpid(), 0),
                 &(struct iovec){page, PAGE}, 1L, GUARD_INSTALL, 0) == PAGE;
}

static bool with_protection_key(void* page) {
  int key = pkey_alloc(0, PKEY_DISABLE_ACCESS);
  return key >= 0 && pkey_mprotect(page, PAGE, PROT_READ | PROT_WRITE, key) == 0;
}

static bool with_inaccessible_mapping(void* page) {
  return mmap(page, PAGE, PROT_NONE, MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) == page;
}

static bool with_empty_file(void* page) {
  return mmap(page, PAGE, PROT_READ, MAP_FIXED | MAP_SHARED, memfd_create("empty", 0), 0) == page;
}

static bool with_munmap(void* page) { return munmap(page, PAGE) == 0; }

static bool with_mremap_from(void* page) {
  void* target = map_anonymous(PAGE, MAP_PRIVATE);
  return mremap(page, PAGE, PAGE, MREMAP_MAYMOVE | MREMAP_FIXED, target) == target;
}

static bool with_mremap_to(void* page) {
  void* source = mmap(nullptr, PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  return mremap(source, PAGE, PAGE, MREMAP_MAYMOVE | MREMAP_FIXED, page) == page;
}

static bool with_read_only_segment(void* page) {
  int segment = shmget(IPC_PRIVATE, PAGE, 0600);
  bool is_attached = shmat(segment, page, SHM_REMAP | SHM_RDONLY) == page;
  shmctl(segment, IPC_RMID, nullptr);
  return is_attached;
}

static bool (*const METHODS[])(void*) = {
    with_guard_region,         with_process_madvise, with_protection_key,
    with_inaccessible_mapping, with_empty_file,      with_munmap,
    with_mremap_from,          with_mremap_to,       with_read_only_segment};

int main() {
  constexpr size_t large_size = MIB;
  char* blocks[2 * COUNT_OF(METHODS)];
  for (size_t i = 0; i < COUNT_OF(blocks); i++) {
    MUST(blocks[i] = aligned_alloc(PAGE, i % 2 ? large_size : 3 * PAGE));
    allocate_canaries((void**)(blocks[i] + PAGE) - CANARY_COUNT, CANARY_COUNT);
    allocate_canaries((void**)(blocks[i] + 2 * PAGE), CANARY_COUNT);
    if (!METHODS[i / 2](blocks[i] + PAGE)) fprintf(stderr, "method %zu is unavailable\n", i / 2);
  }
  leak_bytes(LEAK_BYTES / 2);
  for (size_t i = 0; i < COUNT_OF(blocks); i++) {
    check_canaries((void**)(blocks[i] + PAGE) - CANARY_COUNT, CANARY_COUNT);
    check_canaries((void**)(blocks[i] + 2 * PAGE), CANARY_COUNT);
    if (i % 2) free(blocks[i]);
  }
  for (size_t i = 0; i < COUNT_OF(blocks); i++) allocate_filled(large_size);
}

#include "heap/metadata_allocator.hpp"

#include <pthread.h>
#include <sys/mman.h>

#include <atomic>
#include <cerrno>
#include <cstdarg>
#include <cstring>

#include "platform/linux/address_space.hpp"
#include "platform/linux/clock.hpp"
#include "platform/linux/log.hpp"
#include "platform/linux/owned_ranges.hpp"
#include "platform/linux/system_calls.hpp"

// jemalloc.symbols gives jemalloc these names, and points some of its imports at the functions at
// the end of this file.
extern "C" {
void* gcm_je_malloc(std::size_t size);
void gcm_je_free(void* block);
// From jemalloc.ld.
[[gnu::visibility("hidden")]] extern char gcm_je_bss_begin[], gcm_je_bss_end[];
// The initial image of jemalloc's thread state.
[[gnu::visibility("hidden")]] extern const char __start_gcm_je_thread_state[];
[[gnu::visibility("hidden")]] extern const char __stop_gcm_je_thread_state[];
// jemalloc adds this to the thread pointer to find that state.
constinit gcm::Address gcm_je_thread_state_offset = 0;
}

namespace gcm::metadata {
namespace {

constinit Mutex jemalloc_lock;
constinit void* jemalloc_thread_state = nullptr;

// All threads share one state, under `jemalloc_lock`. It is not scanned: it changes during a pause.
void select_thread_state() {
  if (jemalloc_thread_state == nullptr) [[unlikely]] {
    const std::size_t size = __stop_gcm_je_thread_state - __start_gcm_je_thread_state;
    jemalloc_thread_state = os::map_private(size);
    if (jemalloc_thread_state == nullptr)
      os::fatal("out of memory for %zu bytes of metadata", size);
    std::memcpy(jemalloc_thread_state, __start_gcm_je_thread_state, size);
  }
  gcm_je_thread_state_offset =
      address_of(jemalloc_thread_state) - address_of(__builtin_thread_pointer());
}

}  // namespace

void* allocate(std::size_t size) {
  const MutexLock locked(jemalloc_lock);
  const int saved_errno = errno;
  select_thread_state();
  void* block = gcm_je_malloc(size);
  if (block == nullptr) os::fatal("out of memory for %zu bytes of metadata", size);
  errno = saved_errno;
  return block;
}

void release(void* block) {
  if (block == nullptr) return;
  const MutexLock locked(jemalloc_lock);
  const int saved_errno = errno;
  select_thread_state();
  gcm_je_free(block);
  errno = saved_errno;
}

void exclude_static_data_from_roots() {
  static constinit std::atomic_flag is_excluded;
  if (is_excluded.test_and_set()) return;
  os::add_owned_range({align_up(address_of(gcm_je_bss_begin), kSystemPageSize),
                       align_down(address_of(gcm_je_bss_end), kSystemPageSize)});
}

Mutex& lock() { return jemalloc_lock; }

extern "C" {

// One lock covers all of jemalloc, so more arenas or thread caches would only cost memory.
const char* gcm_je_options = "narenas:1,tcache:false,dss:disabled,dirty_decay_ms:0";

void* gcm_je_mmap(void* address, std::size_t size, int protection, int flags, int file,
                  off_t offset) {
  if ((flags & MAP_FIXED) != 0) {
    const Range range = Range::sized(address_of(address), size);
    return os::sys::mmap(range, protection, flags, file, offset) >= 0 ? address : MAP_FAILED;
  }
  void* memory = os::map_private(size);
  return memory != nullptr ? memory : MAP_FAILED;
}

// The thread state outlives every thread, and there are no background threads.
// The root scan skips the range, so no mapping of the program's may take its place.
int gcm_je_munmap(void* address, std::size_t size) {
  os::discard(Range::sized(address_of(address), size));
  return 0;
}

int gcm_je_key_create(pthread_key_t* /*key*/, void (* /*cleanup*/)(void*)) { return 0; }
int gcm_je_setspecific(pthread_key_t /*key*/, const void* /*value*/) { return 0; }
int gcm_je_cond_init(pthread_cond_t* /*condition*/, const pthread_condattr_t* /*attributes*/) {
  return 0;
}

// A preloaded clock_gettime may allocate.
int gcm_je_clock_gettime(clockid_t clock, timespec* time) {
  *time = os::to_timespec(os::read_clock(clock));
  return 0;
}

// The program's MALLOC_CONF and /etc/malloc.conf are not meant for this heap.
char* gcm_je_getenv(const char* /*name*/) { return nullptr; }
ssize_t gcm_je_readlink(const char* /*path*/, char* /*target*/, std::size_t /*size*/) { return -1; }

// A thread that forks holds lock(), so none of jemalloc's own locks is held.
int gcm_je_atfork(void (*)(), void (*)(), void (*)()) { return 0; }

// The imports of jemalloc's profiler would make the library need libm and libgcc_s.
void gcm_je_profiler() { os::fatal("jemalloc's profiler is not part of this library"); }
[[gnu::alias("gcm_je_profiler")]] void gcm_je_exp();
[[gnu::alias("gcm_je_profiler")]] void gcm_je_log();
[[gnu::alias("gcm_je_profiler")]] void gcm_je_round();
[[gnu::alias("gcm_je_profiler")]] void gcm_je_backtrace();
[[gnu::alias("gcm_je_profiler")]] void gcm_je_get_ip();

}  // extern "C"

}  // namespace gcm::metadata

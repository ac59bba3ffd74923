#include <gcmalloc.h>

#include <cstdlib>
#include <new>

#include "calls.hpp"

namespace calls {

void start() { gcm_use_finalizer_thread(0); }
void* allocate(std::size_t size) { return std::calloc(1, size); }
void* allocate_pointer_free(std::size_t size) { return gcm_malloc_pointer_free(size); }
void* allocate_uncollectable(std::size_t size) { return gcm_malloc_uncollectable(size); }
void release(void* block) { std::free(block); }
void* base(void* pointer) { return gcm_base(pointer); }
void make_weak(Weak& weak, void* block) { new (&weak) gcm_weak(gcm_weak_make(block)); }
void* get_weak(Weak& weak) {
  return gcm_weak_get(*std::launder(reinterpret_cast<gcm_weak*>(&weak)));
}
void set_finalizer(void* block, Finalizer finalizer) {
  gcm_set_finalizer(block, finalizer, nullptr);
}
void run_finalizers() { gcm_run_finalizers(); }
void collect() { gcm_collect(); }

void hold_off_and_allow() {
  gcm_hold_off();
  gcm_allow();
}

Pauses get_pauses() {
  const gcm_stats stats = gcm_get_stats();
  return {stats.pauses, std::chrono::nanoseconds(stats.total_pause_ns)};
}

}  // namespace calls

#define GC_THREADS
#include <gc/gc.h>

#include "calls.hpp"

namespace calls {
namespace {

Pauses total_pauses;

// A collection holds the allocation lock from start to end, and so stops every allocating thread.
void time_collection(GC_EventType event) {
  static std::chrono::steady_clock::time_point start_time;
  if (event == GC_EVENT_START) start_time = std::chrono::steady_clock::now();
  if (event != GC_EVENT_END) return;
  ++total_pauses.count;
  total_pauses.total += std::chrono::steady_clock::now() - start_time;
}

}  // namespace

void start() {
  GC_set_finalize_on_demand(1);
  GC_set_warn_proc(GC_ignore_warn_proc);
  GC_INIT();
  GC_start_mark_threads();
  GC_set_on_collection_event(time_collection);
}

void* allocate(std::size_t size) { return GC_malloc(size); }
void* allocate_pointer_free(std::size_t size) { return GC_malloc_atomic(size); }
void* allocate_uncollectable(std::size_t size) { return GC_malloc_uncollectable(size); }
void release(void* block) { GC_free(block); }
void* base(void* pointer) { return GC_base(pointer); }

void make_weak(Weak& weak, void* block) {
  weak[0] = reinterpret_cast<std::uint64_t>(block);
  GC_general_register_disappearing_link(reinterpret_cast<void**>(weak.data()), block);
}

// With threads, a link may only be read under the lock.
void* get_weak(Weak& weak) {
  return GC_call_with_alloc_lock([](void* link) { return *static_cast<void**>(link); },
                                 weak.data());
}

void set_finalizer(void* block, Finalizer finalizer) {
  GC_register_finalizer_no_order(block, finalizer, nullptr, nullptr, nullptr);
}

void run_finalizers() { GC_invoke_finalizers(); }
void collect() { GC_gcollect(); }

void hold_off_and_allow() {
  GC_disable();
  GC_enable();
}

Pauses get_pauses() { return total_pauses; }

}  // namespace calls

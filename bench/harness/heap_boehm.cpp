// Boehm's collector, linked. Every block may hold pointers: malloc gets no type hints either.
#define GC_THREADS
#include <gc/gc.h>
#include <sched.h>

#include <stdexcept>

#include "harness/heap.hpp"

namespace bench::heap {

void* (*const allocate)(std::size_t) = GC_malloc;
void* (*const allocate_zeroed)(std::size_t, std::size_t) = [](std::size_t count, std::size_t size) {
  return GC_malloc(count * size);  // Already zeroed.
};
void* (*const allocate_aligned)(std::size_t, std::size_t) = GC_memalign;
void* (*const reallocate)(void*, std::size_t) = GC_realloc;
void (*const free)(void*) = GC_free;
void* (*const operator_new)(std::size_t) = GC_malloc;
void (*const operator_delete)(void*, std::size_t) = [](void* block, std::size_t) {
  GC_free(block);
};

int (*const create_thread)(pthread_t*, const pthread_attr_t*, void* (*)(void*),
                           void*) = GC_pthread_create;
int (*const join_thread)(pthread_t, void**) = GC_pthread_join;

void start() {
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) != 0) {
    throw std::runtime_error("cannot count the CPUs");
  }
  // Boehm would count the machine's CPUs, even those that taskset has taken away.
  const int cpus = CPU_COUNT(&allowed);
  GC_set_markers_count(static_cast<unsigned>(cpus));
  GC_set_warn_proc(GC_ignore_warn_proc);
  GC_INIT();
  // Without this, the markers start only with the program's second thread.
  GC_start_mark_threads();
  if (cpus > 1 && GC_get_parallel() == 0) {
    throw std::runtime_error("Boehm's parallel marking is off, which would be unfair to it");
  }
}

}  // namespace bench::heap

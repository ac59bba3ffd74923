// Whichever malloc the process has: glibc's, or a preloaded one.
#include <cstdlib>
#include <new>

#include "harness/heap.hpp"

namespace bench::heap {

void* (*const allocate)(std::size_t) = std::malloc;
void* (*const allocate_zeroed)(std::size_t, std::size_t) = std::calloc;
void* (*const allocate_aligned)(std::size_t, std::size_t) = std::aligned_alloc;
void* (*const reallocate)(void*, std::size_t) = std::realloc;
void (*const free)(void*) = std::free;
void* (*const operator_new)(std::size_t) = ::operator new;
void (*const operator_delete)(void*, std::size_t) = ::operator delete;

int (*const create_thread)(pthread_t*, const pthread_attr_t*, void* (*)(void*),
                           void*) = pthread_create;
int (*const join_thread)(pthread_t, void**) = pthread_join;

void start() {}

}  // namespace bench::heap

// The allocator under test. Workloads are compiled once and linked with either heap_malloc.cpp or
// heap_boehm.cpp, so every allocator serves the same machine code. A call through one of these
// pointers costs what a call into a shared library does, and the compiler cannot elide it.
#pragma once

#include <pthread.h>

#include <cstddef>

namespace bench::heap {

extern void* (*const allocate)(std::size_t size);
extern void* (*const allocate_zeroed)(std::size_t count, std::size_t size);
extern void* (*const allocate_aligned)(std::size_t alignment, std::size_t size);
extern void* (*const reallocate)(void* block, std::size_t size);
extern void (*const free)(void* block);
extern void* (*const operator_new)(std::size_t size);
extern void (*const operator_delete)(void* block, std::size_t size);

extern int (*const create_thread)(pthread_t*, const pthread_attr_t*, void* (*)(void*), void*);
extern int (*const join_thread)(pthread_t, void**);

// Call first, on the main thread.
void start();

}  // namespace bench::heap

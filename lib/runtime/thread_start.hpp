// Gives each thread its alternate signal stack, and runs the self-tests of glibc.
#pragma once

#include <pthread.h>

#include "base/function_ref.hpp"

namespace gcm {

using ThreadRoutine = void* (*)(void*);

// From the library's constructor.
void start_main_thread();

// `create` starts a thread with `attributes`, which may be null, and returns zero on success.
int create_thread(const pthread_attr_t* attributes, ThreadRoutine routine, void* argument,
                  FunctionRef<int(ThreadRoutine, void*)> create);

}  // namespace gcm

// Stands in for gcmalloc.hpp, so that the frame loop and gcm::make run on Boehm's collector.
#pragma once

#define GC_THREADS
#include <gc/gc.h>
#include <gc/gc_allocator.h>

#include <chrono>
#include <new>
#include <type_traits>
#include <utility>

namespace gcm {

// GC_ENABLE_INCREMENTAL=1 in the environment selects its incremental mode.
inline const bool started = [] {
  GC_INIT();
  GC_start_mark_threads();
  return true;
}();

template <typename T, typename... Arguments>
T* make(Arguments&&... arguments) {
  T* object = new (GC_malloc(sizeof(T))) T(std::forward<Arguments>(arguments)...);
  if constexpr (!std::is_trivially_destructible_v<T>) {
    GC_register_finalizer_no_order(
        object, [](void* block, void*) { static_cast<T*>(block)->~T(); }, nullptr, nullptr,
        nullptr);
  }
  return object;
}

template <typename T>
using allocator = gc_allocator<T>;

inline void idle(std::chrono::steady_clock::time_point deadline) {
  while (std::chrono::steady_clock::now() < deadline && GC_collect_a_little() != 0) {
  }
}

}  // namespace gcm

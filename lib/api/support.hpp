// Accessors and conversions that the gcm_* functions share.
#pragma once

#include <algorithm>
#include <cerrno>

#include "runtime/program_callback.hpp"
#include "runtime/runtime.hpp"

namespace gcm::api {

inline Collector& get_collector() { return Runtime::get().collector(); }
inline ReferenceProcessor& get_references() { return get_collector().references(); }

// A freed block that waits in a cache may be traced like a live one.
inline void flush_thread_cache() {
  if (this_thread.cache != nullptr) Runtime::get().heap().caches().flush(*this_thread.cache);
}

inline int to_status(bool succeeded, int error) {
  if (succeeded) return 0;
  errno = error;
  return -1;
}

[[gnu::noinline]] inline void* allocate_slow_path(std::size_t size, std::size_t alignment,
                                                  BlockKind kind, const void* caller) {
  return Runtime::get().allocator().allocate({.size = size,
                                              .caller = address_of(caller),
                                              .alignment = std::max(alignment, kGranule),
                                              .kind = kind});
}

[[gnu::always_inline]] inline void* allocate(std::size_t size, std::size_t alignment,
                                             BlockKind kind) {
  if (CacheBin* bin = fast_path::bin_with_block(size, kind, alignment)) [[likely]] {
    return bin->pop(address_of(__builtin_return_address(0)));
  }
  return allocate_slow_path(size, alignment, kind, __builtin_return_address(0));
}

// Repeats the lookup, so that find_program_range() keeps its Block in registers.
[[gnu::noinline, gnu::cold]] inline Range get_profiled_range(const void* pointer) {
  const auto block = find_allocated_block(Runtime::get().heap(), pointer);
  return block ? Runtime::get().allocator().get_program_range(*block) : Range{};
}

// The allocated block around `pointer`, without a sample's header. Empty if there is none.
[[gnu::always_inline]] inline Range find_program_range(const void* pointer,
                                                       const auto& is_accepted_kind) {
  Runtime& runtime = Runtime::get();
  const auto block = find_allocated_block(runtime.heap(), pointer);
  if (!block || !is_accepted_kind(block->entry.kind)) return {};
  if (runtime.profiler() == nullptr) [[likely]] {
    return block->range;
  }
  return get_profiled_range(pointer);
}

}  // namespace gcm::api

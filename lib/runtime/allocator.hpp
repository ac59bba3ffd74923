#pragma once

#include <pthread.h>

#include <atomic>
#include <cstddef>

#include "gc/collector.hpp"
#include "heap/allocation_request.hpp"
#include "heap/heap.hpp"
#include "profiler/allocation_observer.hpp"
#include "runtime/kept_libraries.hpp"
#include "runtime/options.hpp"

namespace gcm {

// The usable size of the block that would serve `request`; zero if there can be none.
std::size_t usable_size_for(const Request& request);

// The slow paths of malloc, free and realloc. Any thread. They set errno only to ENOMEM, and only
// when they return null.
class Allocator {
 public:
  // `observer` may be null.
  Allocator(const Options& options, Heap& heap, Collector& collector, AllocationObserver* observer);

  void* allocate(const Request& request);
  void free(void* pointer);
  // `request.size` is not zero. The block keeps its kind.
  void* reallocate(void* pointer, Request request);

  // Aborts, naming `function`, unless `pointer` is an allocated block.
  [[nodiscard]] std::size_t get_usable_size_of(const void* pointer, const char* function) const;
  // `block.range` without the observer's header.
  [[nodiscard]] Range get_program_range(const Block& block) const;

  // Purges all free memory at once.
  bool trim();
  // Exact as far as this thread's own calls go.
  [[nodiscard]] std::size_t bytes_in_use() const;

  // The first call enables the fast paths.
  void refresh_kept_libraries();

 private:
  // The whole block that the program knows as `pointer`. Aborts, naming `function`, if none.
  [[nodiscard]] Block find_block(const void* pointer, const char* function) const;

  ThreadCache* get_thread_cache();
  static void on_thread_exit(void* cache);
  void note_loader_activity();

  [[nodiscard]] BlockKind get_kind(const Request& request) const;
  void* allocate_unobserved(const Request& request);
  bool resize_in_place(const Block& block, const Request& request);
  void* try_allocate(const Request& request);
  void* allocate_small(BinIndex bin, Address caller);
  void free_small(const Block& block);
  void check_for_hiding(const Block& block);
  // Also ends the block's pins, weak references and finalizer.
  void note_freed(const Block& block);

  const Options& options_;
  Heap& heap_;
  Collector& collector_;
  AllocationObserver* const observer_;
  pthread_key_t thread_key_{};
  std::atomic<std::size_t> allocated_under_stress_ = 0;
  KeptLibraries kept_libraries_;
};

}  // namespace gcm

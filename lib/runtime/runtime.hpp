#pragma once

#include <atomic>

#include "gc/collector.hpp"
#include "heap/heap.hpp"
#include "runtime/allocator.hpp"
#include "runtime/fast_path.hpp"
#include "runtime/options.hpp"

namespace gcm {

namespace leaks {
class HeapProfiler;
}

// Constructs and owns the components of the process. The first call that needs it creates it, which
// may precede every constructor, and it is never destroyed.
class Runtime {
 public:
  static Runtime& get() {
    Runtime* running = instance.load(std::memory_order_acquire);  // Pairs with start().
    return running != nullptr ? *running : start();
  }

  // Null until get() has been called. For calls that another allocator may make under its locks.
  static Runtime* find() { return instance.load(std::memory_order_acquire); }

  [[nodiscard]] const Options& options() const { return options_; }
  Allocator& allocator() { return allocator_; }
  Heap& heap() { return heap_; }
  Collector& collector() { return collector_; }
  // Null unless the options ask for one.
  leaks::HeapProfiler* profiler() { return profiler_; }

 private:
  explicit Runtime(const Options& options);
  static Runtime& start();

  static inline constinit std::atomic<Runtime*> instance = nullptr;

  const Options options_;
  os::Userfaultfd tracker_;
  Heap heap_;
  Collector collector_;
  leaks::HeapProfiler* const profiler_;
  Allocator allocator_;
};

}  // namespace gcm

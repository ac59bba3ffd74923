#pragma once

#include "heap/heap.hpp"
#include "platform/linux/process_memory.hpp"
#include "platform/linux/thread_list.hpp"
#include "platform/linux/userfaultfd.hpp"
#include "roots/kernel_roots.hpp"
#include "roots/mapping_roots.hpp"
#include "roots/page_attributes.hpp"
#include "roots/protected_ranges.hpp"
#include "roots/thread_stacks.hpp"
#include "roots/thread_suspender.hpp"

namespace gcm {

// Everything that tells where tracing starts. Apart from `kernel_roots` and `io_queues`, it
// needs the collector lock.
struct Roots {
  Roots(const Heap& heap, const os::Userfaultfd& userfaultfd)
      : kernel_roots(heap),
        mappings(Range::sized(heap.page_map().zone().begin, kMaxHeapSize), threads, memory,
                 userfaultfd, io_queues),
        heap_(heap) {
    metadata::exclude_static_data_from_roots();
  }

  // Opens the files under /proc that are not open, or no longer are.
  [[nodiscard]] Status open_files();
  void close_files();
  // In a forked child, after close_files().
  void reset_after_fork();

  // After a snapshot, with the world running. Fails, once, for memory that a fork does not freeze
  // because of an inline system call, which Pass::only_unfrozen has therefore missed.
  [[nodiscard]] Status check_fork_advice_is_known();

  // Visits the roots that are single addresses, known without a scan. Any time, but only a visit
  // with the world stopped is complete.
  void for_each_implicit_root(FunctionRef<void(Address)> visit, bool with_uncollectable = true);

  // With the world stopped. The result stays valid, as a hint, until the next call.
  void enumerate_thread_stacks(Address own_stack_pointer) {
    stacks_.enumerate(world, own_stack_pointer, mappings.list(), memory);
  }
  [[nodiscard]] std::span<const ThreadStack> thread_stacks() const { return stacks_.all(); }

  os::ThreadList threads;
  os::ProcessMemory memory;
  ThreadSuspender world{threads};
  KernelRoots kernel_roots;
  IoQueues io_queues{kernel_roots};
  MappingRoots mappings;
  ProtectedRanges protected_ranges;
  PageAttributes page_attributes;  // Guarded by kernel_roots.lock().

 private:
  const Heap& heap_;
  ThreadStacks stacks_;
};

}  // namespace gcm

#pragma once

#include <sys/types.h>

#include <optional>
#include <span>

#include "heap/metadata_allocator.hpp"
#include "platform/linux/mapping_list.hpp"
#include "platform/linux/process_memory.hpp"
#include "roots/thread_suspender.hpp"

namespace gcm {

struct ThreadStack {
  // Below the stack pointer, and empty unless that lies in the stack that the thread started on.
  // It is still live if a coroutine or signal stack is nested in a local array above it.
  Range dead;
  // From the stack pointer to the top, or for another kind of stack its first 16 KiB.
  Range live;
};

// Where the threads' stack pointers were in the last pause. Needs the collector lock.
class ThreadStacks {
 public:
  // With the world stopped. Only a thread that is new or on another stack costs system calls.
  void enumerate(const ThreadSuspender& world, Address own_stack_pointer, os::MappingList& list,
                 const os::ProcessMemory& memory);

  // Sorted by address.
  [[nodiscard]] std::span<const ThreadStack> all() const { return stacks_; }

 private:
  struct Thread {
    pid_t id;
    Address stack_pointer;
    Range stack;  // Empty unless it is the one that the thread started on.
  };

  void find_stacks(os::MappingList& list, const os::ProcessMemory& memory);

  Vector<Thread> threads_;  // Sorted by `stack_pointer`.
  Vector<Thread> previous_threads_;
  Vector<ThreadStack> stacks_;
};

// glibc puts a thread's descriptor at the top of the stack that it maps for the thread.
std::optional<Address> find_thread_descriptor(const os::ProcessMemory& memory, Range stack);

}  // namespace gcm

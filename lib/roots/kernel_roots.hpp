#pragma once

#include <sys/types.h>

#include <array>
#include <atomic>
#include <cstdint>

#include "base/function_ref.hpp"
#include "base/mutex.hpp"
#include "base/status.hpp"
#include "heap/heap.hpp"
#include "heap/metadata_allocator.hpp"
#include "roots/request_table.hpp"

namespace gcm {

// Pointers that the program has handed to the kernel, and may get back from it. Any thread, also in
// a signal handler. The caller keeps each pointer visible until it has been noted.
class KernelRoots {
 public:
  // How long the pointers in a message are kept, unless its block is freed first.
  enum class Delivery : std::uint8_t {
    kUntilDrained,       // In a pipe or a Unix socket. In a regular file or a device, not at all.
    kUntilQueueIsEmpty,  // In a POSIX message queue.
    kNotYetSent,         // Like kUntilDrained, but an empty pipe or socket proves nothing.
  };

  explicit KernelRoots(const Heap& heap) : heap_(heap) {}

  // Around epoll_ctl. Concurrent calls on one registration may return in any order, so `data`
  // replaces only the data of calls that had ended at `start_time`. It is zero for a removal.
  [[nodiscard]] std::uint64_t begin_registration() { return clock_; }
  void note_registration(int poller, int source, std::uint64_t data, std::uint64_t start_time);

  // `descriptor` is negative for a channel that cannot be inspected.
  void note_message(int descriptor, Range message, Delivery delivery = Delivery::kUntilDrained);
  // The kernel reads `buffer` only when the message is delivered.
  void note_lent_buffer(int descriptor, Address buffer);
  // Before data moves from the pipe or socket `descriptor` to another without being read.
  void note_forwarding(int descriptor);

  // The kernel may copy a message into pinned pages, which sets no dirty bit. From now on an empty
  // channel does not prove that the next scan finds its pointers.
  void note_pinned_reads() { has_pinned_reads_ = true; }

  // The value of a timer or a queued signal, kept until its block is freed.
  void note_value(std::uint64_t value);

  // With the world stopped, and before the roots are read: what has been delivered is in them.
  void drop_delivered();
  // Fails if a pointer could not be recorded.
  [[nodiscard]] Status check_is_complete() const;

  void for_each(FunctionRef<void(Address)> visit);

  // The address in `word` if that points into the heap, else zero.
  [[nodiscard]] Address to_heap_pointer(std::uint64_t word) const;

  // False in a signal handler that may have interrupted a holder of a lock.
  [[nodiscard]] static bool may_lock() { return this_thread.suspend_deferral_depth == 0; }
  // Held across fork.
  Mutex& lock() { return lock_; }
  // With lock() held.
  RequestTable& requests() { return requests_; }

 private:
  struct Channel {
    int descriptor = -1;  // Negative if the pointer is kept until its block is freed.
    ino_t inode = 0;
  };
  struct Registration {
    Address pointer;
    std::uint64_t end_time;
  };

  void keep_pointer(Address pointer, Channel channel);
  void keep_pointer_without_lock(Address pointer);

  const Heap& heap_;
  Mutex lock_;
  std::atomic<std::uint64_t> clock_ = 0;  // Advanced under `lock_`. Zero before any registration.
  std::atomic<bool> has_channels_ = false;
  std::atomic<bool> has_pinned_reads_ = false;
  HashMap<std::uint64_t, Vector<Registration>> registrations_;  // By poller and source.
  HashMap<std::uint64_t, Channel> in_transit_;  // By pointer, tagged with the descriptor.
  RequestTable requests_;

  // Noted while may_lock() was false, until drop_delivered(). The count exceeds the size once one
  // was lost.
  std::array<std::atomic<Address>, 1024> pending_{};
  std::atomic<std::size_t> pending_count_ = 0;
};

}  // namespace gcm

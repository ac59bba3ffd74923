#pragma once

#include <linux/aio_abi.h>
#include <linux/io_uring.h>

#include <atomic>
#include <optional>
#include <span>

#include "base/status.hpp"
#include "platform/linux/io_rings.hpp"
#include "platform/linux/mapping_list.hpp"
#include "roots/kernel_roots.hpp"

namespace gcm {

// io_uring and Linux AIO, whose requests in flight hold pointers that no scan can see.
//
// Requests that are submitted through libc's syscall(), as by libuv and libaio, are recorded in
// KernelRoots. liburing and polling kernel threads bypass it; a cycle then completes only while
// that ring is idle. Any thread, unless stated.
class IoQueues {
 public:
  explicit IoQueues(KernelRoots& kernel_roots) : kernel_roots_(kernel_roots) {}

  [[nodiscard]] static bool is_queue(const os::Mapping& mapping);

  // With the world stopped, before KernelRoots and `mapping` are read. Fails if the queue may have
  // a request in flight that was not recorded.
  [[nodiscard]] Status check_requests_are_known(const os::Mapping& mapping,
                                                const os::ThreadList& threads);
  // Fails if there has been a queue that has no mapping, or a request that could not be recorded.
  [[nodiscard]] Status check_queues_are_known() const;

  // io_uring.
  void note_ring_setup(int descriptor, const io_uring_params& parameters);
  void note_mapping(int descriptor, Range range, std::uint64_t offset);
  void before_unmapping(Range range);
  void before_ring_enter(int descriptor);

  // Linux AIO. Requests that io_submit rejects count as completed.
  void note_context(aio_context_t context, bool exists);
  void before_submit(std::span<const iocb* const> requests);
  void note_rejected(std::span<const iocb* const> requests);
  void note_completed(std::span<const io_event> events);

 private:
  // One that was set up through libc.
  struct RecordedRing {
    int descriptor = -1;
    io_uring_params parameters{};
    Range sq_ring{};
    Range cq_ring{};
    Range sqes{};
    std::uint32_t sq_recorded = 0;   // Entries before this index were recorded or missed.
    std::uint32_t cq_collected = 0;  // Likewise for completions.
    bool has_missed_requests = false;
  };
  // What earlier pauses saw of a ring that has unrecorded requests.
  struct ObservedRing {
    std::uint64_t inode = 0;
    int descriptor = -1;
    bool is_uncountable = false;
  };

  std::optional<os::IoRings> synchronize(RecordedRing& ring);
  void collect_completions(RecordedRing& ring, const os::IoRings& rings, std::uint32_t cq_tail);
  bool is_idle(const os::Mapping& mapping, const os::ThreadList& threads);

  KernelRoots& kernel_roots_;
  std::atomic<bool> has_rings_ = false;
  std::atomic<bool> has_unknown_requests_ = false;
  // Guarded by kernel_roots_.lock().
  Vector<RecordedRing> recorded_rings_;
  HashMap<Address, ObservedRing> observed_rings_;
  Vector<aio_context_t> contexts_;
};

}  // namespace gcm

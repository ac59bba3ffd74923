#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <span>

#include "base/mutex.hpp"
#include "base/range.hpp"
#include "heap/span.hpp"
#include "platform/linux/futex.hpp"

namespace gcm {

// A piece of marking that remains to be done.
struct WorkItem {
  // Set in `size`, so that one comparison separates ordinary blocks from everything else.
  static constexpr std::size_t kMarkedBlocks = std::size_t{1} << 63;  // Scan the marked blocks.
  static constexpr std::size_t kSparse = std::size_t{1} << 62;        // Scan the touched pages.
  static constexpr std::size_t kKindBits = kMarkedBlocks | kSparse;

  Address begin;
  std::size_t size;
};

// The work that markers have published for others to take, and the count of markers that may yet
// add to it. Any thread.
class MarkingWorklist {
 public:
  static constexpr std::size_t kPacketSize = 254;

  // A marker's own buffers. They are too big for the stack of a thread that assists.
  struct Local {
    // Bigger blocks are halved until they fit, so that others can share them and deadlines are met.
    static constexpr std::size_t kSliceSize = 8 * kKiB;
    // Collected words are looked up once there are this many.
    static constexpr std::size_t kFlushThreshold = 128;
    static constexpr std::size_t kMaxWords = kFlushThreshold + (kSliceSize / sizeof(Address)) + 4;
    static constexpr std::size_t kMaxQueuedItems = 2048;

    // A block that was unmarked a moment ago.
    struct UnmarkedBlock {
      Relaxed<std::uint64_t>* marks;
      Address begin;
      std::uint32_t size;
      std::uint16_t index;
      BlockKind kind;
    };

    Local* next;
    std::array<Address, kMaxWords> pointers;
    std::array<Address, kMaxWords> offset_targets;
    std::array<UnmarkedBlock, kMaxWords> unmarked;
    std::array<WorkItem, kMaxQueuedItems + kMaxWords> items;
  };

  MarkingWorklist() = default;
  ~MarkingWorklist();
  MarkingWorklist(const MarkingWorklist&) = delete;
  MarkingWorklist& operator=(const MarkingWorklist&) = delete;

  // While the worklist is closed only the coordinator marks. close() waits for the others to leave.
  void open();
  void close();
  [[nodiscard]] bool is_open() const { return is_open_.load(std::memory_order_relaxed); }

  // Counts the caller as a marker. Null if it is not the coordinator and the worklist is closed.
  Local* join(bool as_coordinator);
  void leave(Local* local);

  void publish(std::span<const WorkItem> items);
  // Fills `items`, which has space for a packet, and returns the count.
  std::size_t take(WorkItem* items);
  void clear();

  [[nodiscard]] bool has_work() const { return has_work_.load(std::memory_order_relaxed); }
  [[nodiscard]] bool is_finished();

  // A marker with nothing to do asks those that have some to share it.
  [[nodiscard]] bool is_work_requested() const {
    return is_work_requested_.load(std::memory_order_relaxed);
  }
  void wait_for_work(Instant deadline);

 private:
  struct Packet {
    Packet* next;
    std::size_t count;
    std::array<WorkItem, kPacketSize> items;
  };

  void notify_waiters();

  Mutex lock_;
  Packet* full_ = nullptr;
  Packet* unused_packets_ = nullptr;
  Local* unused_locals_ = nullptr;
  os::FutexWord marker_count_ = 0;  // Changes under the lock.
  os::FutexWord event_count_ = 0;  // Changes with anything that wait_for_work's callers care about.
  std::atomic<unsigned> waiter_count_ = 0;

  // Read in markers' inner loops.
  alignas(64) std::atomic<bool> is_open_ = false;
  std::atomic<bool> has_work_ = false;
  std::atomic<bool> is_work_requested_ = false;
};

}  // namespace gcm

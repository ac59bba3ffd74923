// Finds the blocks that collecting could take from the program: those that it frees, writes or
// reads after the collector's own marker has found them unreachable.
//
// Each unreachable block has a digest, which shows writes. Reads leave no trace in the block, so a
// sample of the allocations get pages of their own, which an AccessMonitor watches.
#pragma once

#include <atomic>

#include "gc/collector.hpp"
#include "heap/allocation_request.hpp"
#include "platform/linux/access_monitor.hpp"
#include "profiler/heap_trace.hpp"
#include "profiler/leak_report.hpp"

namespace gcm::leaks {

// Any thread.
class HidingDetector {
 public:
  HidingDetector(const Heap& heap, Collector& collector, const AllocationTable& table);

  // Counts bytes allocated or freed, and returns whether inspect() is due.
  bool is_due_after(std::size_t bytes);
  // Stops the world and marks the heap. The thread must not hold the collector lock.
  void inspect();

  // Whether to sample an allocation. If so, aligns `request` to a page; pass the block to
  // add_sample().
  bool prepare_sample(Request& request, StackId stack);
  void add_sample(const Block& block, StackId stack);
  // Before the block leaves the table.
  void before_release(const Block& block);

  // Call before the library reads blocks that may be unreachable.
  void collect_accesses();

  // Whether to call record_encodings() before this inspection.
  bool is_encoding_scan_due();
  // Counts the blocks that only encoded pointers lead to. Each stack keeps its highest count.
  void record_encodings(const HeapTrace& trace);

  // Hidden blocks are its lost groups, and decoded ones its reachable groups. Fails if it has no
  // hidden block and could not look for reads.
  std::expected<LeakReport, AbortReason> create_report();

  // Hold it across fork.
  Mutex& lock() { return lock_; }
  void start_in_child();

 private:
  enum class Use : std::uint8_t { kFreed, kWritten, kRead };

  struct BlockState {
    std::uint32_t digest;  // Valid if `was_unreachable`.
    bool was_unreachable : 1;
    bool is_hidden : 1;  // It has been counted in hidden_.
    bool is_sample : 1;
    bool is_monitored : 1;
  };

  [[nodiscard]] Range get_monitored_pages(const Block& block) const;
  std::atomic<std::uint8_t>& get_sample_count(StackId stack);
  // With lock_ held.
  void inspect_unreachable(const Block& block);
  void record_use(const Block& block, Use use);

  const Heap& heap_;
  Collector& collector_;
  const AllocationTable& table_;
  // A block's owner writes its entry, and others with lock_ held once it `was_unreachable`.
  BlockTable<BlockState> states_;
  std::atomic<std::uint8_t>* const sample_counts_;  // Of allocated blocks, by a hash of the stack.
  std::atomic<std::uint64_t> random_state_ = 0;
  std::atomic<std::size_t> traffic_bytes_ = 0;
  std::atomic<std::size_t> next_inspection_at_ = 0;
  std::atomic<std::size_t> inspection_count_ = 0;

  Mutex lock_;  // Guards the rest.
  os::AccessMonitor monitor_;
  std::size_t monitored_count_ = 0;
  bool has_missed_reads_ = false;
  // The monitored blocks that the library has not read since their reset.
  Vector<Address> unread_blocks_;
  HashMap<std::uint64_t, AllocationCount> hidden_;   // By stack and Use.
  HashMap<std::uint64_t, AllocationCount> encoded_;  // By stack and PointerEncoding.
};

}  // namespace gcm::leaks

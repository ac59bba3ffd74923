// Estimates which stacks the heap's growth comes from, and how much of it the collector reclaims.
//
// Each time the heap has grown by a step, a thread records a short burst of its allocations, and
// those that outlive the burst share that growth between them. One allocation would not do: the one
// that finds a cache empty is often a temporary, and always the same.
//
// A sampled block starts with a header, and the program gets the address behind it. The fast paths
// refuse such an address, so they need no change and slow down for no other block. A sample whose
// header has gone without a call of free has been reclaimed.
#pragma once

#include <atomic>

#include "gc/collector.hpp"
#include "profiler/leak_report.hpp"

namespace gcm::leaks {

// Any thread, unless stated.
class Sampler {
 public:
  static constexpr std::size_t kHeaderSize = kGranule;

  Sampler(Heap& heap, Collector& collector) : heap_(heap), collector_(collector) {}

  // In the slow path: whether this allocation belongs to a burst.
  bool should_sample();
  // While it is, all of this thread's allocations have to take the slow path.
  static bool is_thread_in_burst();

  // `block` has room for the header. Returns the address for the program.
  void* add(void* block, StackId stack);
  [[nodiscard]] bool is_sample(const gcm::Block& block, const void* pointer) const;
  void remove(const gcm::Block& block);
  // In a forked child, whose cycles count from zero again.
  void start_in_child();

  // Within Collector::run_locked(). What was found unreachable counts as lost, and blocks that no
  // cycle has seen yet are left out.
  LeakReport create_report();

  // Hold it across fork.
  Mutex& lock() { return lock_; }

 private:
  struct Estimate {
    double bytes = 0;
    double blocks = 0;

    void operator+=(const Estimate& other) {
      bytes += other.bytes;
      blocks += other.blocks;
    }
    void operator*=(double factor) {
      bytes *= factor;
      blocks *= factor;
    }
  };
  struct Sample {
    StackId stack{};
    std::size_t size = 0;
    std::size_t initial_cycle_count = 0;
    Estimate weight;
  };

  void end_burst();
  // With the lock held.
  void distribute_growth();
  void retire_reclaimed();
  [[nodiscard]] bool was_reclaimed(Address start) const;

  Heap& heap_;
  Collector& collector_;
  std::atomic<std::ptrdiff_t> next_burst_at_ = 0;  // In net growth.

  Mutex lock_;  // Guards the rest.
  HashMap<Address, Sample> samples_;
  Vector<Address> unweighted_;
  HashMap<StackId, Estimate> reclaimed_;
  std::ptrdiff_t distributed_growth_ = 0;
  std::size_t samples_after_retiring_ = 0;
};

}  // namespace gcm::leaks

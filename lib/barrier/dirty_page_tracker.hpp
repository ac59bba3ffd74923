#pragma once

#include "heap/heap.hpp"
#include "platform/linux/clock.hpp"
#include "platform/linux/process_memory.hpp"
#include "platform/linux/userfaultfd.hpp"

namespace gcm {

// The write barrier for the heap: write-protects pages, lists the dirty ones, and unprotects. An
// unprotected page counts as dirty, so losing the tracking costs time and never a block. For the
// coordinator, while no marker runs.
class DirtyPageTracker {
 public:
  // The kernel holds the address space's lock for a call, and a thread that maps memory waits.
  static constexpr std::size_t kMaxPagesPerCall = 16 * kMiB / kPageSize;

  DirtyPageTracker(Heap& heap, const os::ProcessMemory& memory, os::Userfaultfd& userfaultfd)
      : heap_(heap), memory_(memory), userfaultfd_(userfaultfd) {}

  // Starts tracking, or makes sure that it goes on and covers the heap. False if it is refused.
  bool start();
  // Ends tracking, and with a reason refuses it from now on.
  void stop(const char* reason);
  [[nodiscard]] bool is_started() const { return registered_page_count_ != 0; }
  [[nodiscard]] bool is_registered(PageIndex page) const { return page < registered_page_count_; }
  [[nodiscard]] const char* disabled_reason() const { return disabled_reason_; }

  // Visits the pages that may have been written since they were last write-protected.
  void for_each_dirty(os::RangeVisitor visit);
  // Visits the pages of `run` that were dirty.
  void write_protect(PageRun run, os::RangeVisitor visit_dirty);
  void unprotect_all();
  [[nodiscard]] bool has_protected_pages() const { return has_protected_pages_; }

  // What tracking has cost since the last call: the collector, and by estimate the program.
  Duration take_protection_time() { return std::exchange(protection_time_, {}); }
  Duration take_faulting_time();

 private:
  Heap& heap_;
  const os::ProcessMemory& memory_;
  os::Userfaultfd& userfaultfd_;
  PageIndex registered_page_count_ = 0;
  const char* disabled_reason_ = nullptr;
  bool has_protected_pages_ = false;
  std::size_t fault_count_ = 0;
  Duration protection_time_{};
};

}  // namespace gcm

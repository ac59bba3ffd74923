#pragma once

#include "base/status.hpp"
#include "heap/metadata_allocator.hpp"
#include "platform/linux/mapping_list.hpp"
#include "platform/linux/process_memory.hpp"
#include "platform/linux/userfaultfd.hpp"
#include "roots/io_queues.hpp"
#include "roots/range_set.hpp"
#include "roots/root_ranges.hpp"
#include "roots/shared_mappings.hpp"

namespace gcm {

// The roots outside the heap: every page that this library has not mapped itself and that the
// program could have stored a pointer in. That includes stacks, TLS and data segments.
//
// PAGEMAP_SCAN lists the touched private pages of the whole address space in a few calls, however
// many mappings there are. A mapping with many such pages is write-protected like the heap, so that
// later passes read only its dirty pages. Unless stated, calls need the collector lock.
class MappingRoots {
 public:
  MappingRoots(Range heap_pages, const os::ThreadList& threads, const os::ProcessMemory& memory,
               const os::Userfaultfd& userfaultfd, IoQueues& io_queues)
      : heap_pages_(heap_pages),
        threads_(threads),
        memory_(memory),
        userfaultfd_(userfaultfd),
        io_queues_(io_queues) {}

  bool open() { return list_.open(threads_); }
  void close() { list_.close(); }

  struct Pass {
    bool world_stopped = true;  // Otherwise mappings may change, and a later pass makes up for it.
    bool write_protects = false;  // The caller then has to read all that is gathered, or forget().
    bool with_shared = true;      // Shared mappings cannot be write-protected.
    bool only_changes = true;
    // False for a report, which need not wait for I/O queues. No copy then spans two mappings.
    bool reclaims = true;
    // Only what a fork does not freeze: shared mappings, and MADV_DONTFORK or MADV_WIPEONFORK
    // memory, which may be part of the heap.
    bool only_unfrozen = false;
  };

  // Lists what a pass has to read.
  [[nodiscard]] Status enumerate_ranges(Pass pass);

  [[nodiscard]] std::size_t gathered_bytes() const { return gathered_.total_bytes(); }
  // The part of that which write protection could save later passes.
  [[nodiscard]] std::size_t trackable_bytes() const { return trackable_bytes_; }
  // What each final pause would have to read of shared mappings. The world need not be stopped.
  [[nodiscard]] std::size_t estimate_untrackable_bytes();

  // Reads all that is gathered, on this thread.
  using CopyVisitor = gcm::CopyVisitor;
  [[nodiscard]] Status read_gathered(CopyVisitor visit) {
    gathered_.rewind();
    return gathered_.read_remaining(visit);
  }
  // Reads what no thread has claimed since enumerate_ranges(). Any number of threads.
  [[nodiscard]] Status read_remaining(CopyVisitor visit) { return gathered_.read_remaining(visit); }
  [[nodiscard]] bool has_unread_ranges() const { return gathered_.has_unread(); }

  // What the program says holds no pointers. Only between cycles.
  void exclude(Range range) { excluded_.add(range); }
  void include(Range range) {
    excluded_.remove(range);
    forget();
  }

  // Makes the next pass read everything.
  void forget() { scanned_.clear(); }

  // Ends write protection of the program's mappings, with `permanently` for ever: it makes the
  // program's own mremap and userfaultfd fail.
  void unregister_mappings(bool permanently);

  SharedMappings& shared_mappings() { return shared_; }
  os::MappingList& list() { return list_; }
  // Where the program has given MADV_DONTFORK or MADV_WIPEONFORK. Guarded by KernelRoots::lock().
  RangeSet& fork_advised_ranges() { return fork_advised_; }

  void reset_after_fork();

 private:
  struct PrivateMapping {
    Range range;
    os::Backing backing;
  };

  Status gather_shared(Pass pass);
  Status gather_unfrozen();
  Status gather_private(Pass pass);
  void gather_dirty(Pass pass);
  Status list_touched(Pass pass);
  void track_large_mappings(Pass pass);
  void start_tracking(PrivateMapping mapping);
  void refresh_owned_ranges();
  [[nodiscard]] bool is_own_shared_mapping(Range range) const;
  void add(Range range, RootRanges::Access access = RootRanges::Access::kMemory);

  const Range heap_pages_;  // Where the heap may ever lie.
  const os::ThreadList& threads_;
  const os::ProcessMemory& memory_;
  const os::Userfaultfd& userfaultfd_;
  IoQueues& io_queues_;
  os::MappingList list_;
  SharedMappings shared_;
  RootRanges gathered_{memory_};
  std::size_t trackable_bytes_ = 0;

  // Within one pass.
  RangeSet owned_;
  RangeSet skipped_;       // Owned, shared, or gathered by other means.
  Vector<Range> touched_;  // Sorted.
  Vector<Address> samples_;

  // Write-protected, and each protected page has been read since the marks were last cleared.
  Vector<PrivateMapping> scanned_;
  RangeSet registered_;
  RangeSet excluded_;
  RangeSet fork_advised_;
  bool may_track_ = true;
};

}  // namespace gcm

#pragma once

#include <span>

#include "profiler/leak_report.hpp"
#include "profiler/live_frames.hpp"
#include "profiler/stopped_heap.hpp"
#include "references/reference_processor.hpp"

namespace gcm::leaks {

// Enumerates the roots of a stopped world, with their names for a report. For the thread that
// holds the collector lock. The names last as long as this object.
class RootScan {
 public:
  enum class DeadStack : std::uint8_t {
    kScanned,          // As the collector does.
    kSkipped,          // Below each stack pointer.
    kSkippedAndEnded,  // And the stacks of threads that have ended, which glibc keeps for reuse.
  };

  RootScan(Roots& roots, ReferenceProcessor& references, const LiveFrames& own,
           DeadStack dead_stack, std::span<const Range> registered_regions)
      : roots_(roots),
        references_(references),
        own_(own),
        dead_stack_(dead_stack),
        registered_regions_(registered_regions) {}

  // Receives a root and its contents, which may be a temporary copy.
  using Visitor = FunctionRef<void(const Root&, Range memory)>;

  // Globals come before stacks.
  [[nodiscard]] Status for_each_root(const StoppedHeap& heap, Visitor visit);

 private:
  struct Region {
    Range range;
    Address live_from;
    pid_t thread;  // Whose stack it is, if anyone's.
    Vector<char> name;
  };

  [[nodiscard]] Status list_regions();
  void add_region(const os::Mapping& mapping, bool follows_guard);
  [[nodiscard]] Status visit_regions(RootKind kind, Visitor visit);
  void visit_annotated(const StoppedHeap& heap, Visitor visit) const;

  Roots& roots_;
  ReferenceProcessor& references_;
  const LiveFrames own_;
  const DeadStack dead_stack_;
  const std::span<const Range> registered_regions_;
  Vector<std::pair<Address, pid_t>> stack_pointers_;  // Sorted.
  Vector<Region> regions_;                            // Sorted.
};

}  // namespace gcm::leaks

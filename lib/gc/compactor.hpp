// Moves blocks that only their handles lead to out of sparse spans and into fuller ones.
//
// A plan is made outside any pause. Each final pause then carries out a part of it, since only
// there are the anchors complete: marking has seen every pointer that the program holds. Anchors
// are as sticky as marks, so minor cycles serve too. The old copy of a block is left unmarked, for
// the verifier to check and the sweep to reclaim.
#pragma once

#include <atomic>

#include "heap/heap.hpp"
#include "heap/metadata_allocator.hpp"
#include "platform/linux/clock.hpp"
#include "references/reference_processor.hpp"

namespace gcm {

// For the coordinator, unless stated.
class Compactor {
 public:
  Compactor(Heap& heap, const ReferenceProcessor& references)
      : heap_(heap), page_map_(heap.page_map()), references_(references) {}

  // With sweeping finished. Keeps a plan that is under way. Unless `is_forced`, it plans
  // only what gains enough.
  void plan(bool is_forced);
  void drop_plan();

  // With the world stopped and marking complete.
  void evacuate(Instant pause_began, Duration pause_goal);

  // Any thread.
  [[nodiscard]] bool has_work() const { return has_work_; }
  [[nodiscard]] std::size_t moved_bytes() const { return moved_bytes_; }

 private:
  struct Candidate {
    BinIndex bin;
    std::uint8_t eighths_in_use;
    PageIndex span;
  };

  bool find_next_source();
  bool move_out_of(Candidate source, Instant deadline);
  [[nodiscard]] void** find_handle(Range block) const;
  void* take_destination();

  Heap& heap_;
  PageMap& page_map_;
  const ReferenceProcessor& references_;
  // By bin, emptiest first. Within a bin, sources advance from the front and destinations from the
  // back, until they meet.
  Vector<Candidate> plan_;
  std::size_t source_ = 0;
  std::size_t destinations_end_ = 0;
  std::size_t bin_end_ = 0;
  std::atomic<bool> has_work_ = false;
  std::atomic<std::size_t> moved_bytes_ = 0;
};

}  // namespace gcm

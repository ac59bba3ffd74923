// Marking. A set bit means that the block has been, or is about to be, scanned. The program runs
// meanwhile, and what it changes is found again through dirty pages.
//
// A marker may look at a span while it is released and created anew, and so mark a block that it
// never scans. That block's page is dirty and is rescanned, given the invariant "no protection
// while marking": pages are write-protected only while no marker runs.
#pragma once

#include <array>
#include <atomic>

#include "gc/marking_worklist.hpp"
#include "gc/pointer_decoder.hpp"
#include "heap/heap.hpp"
#include "heap/metadata_allocator.hpp"
#include "platform/linux/clock.hpp"
#include "platform/linux/process_memory.hpp"
#include "roots/protected_ranges.hpp"

namespace gcm {

// Words that are more often an accident than a pointer. Their targets are marked only after all
// else, so that what they alone retain can be measured and bounded: see ambiguous_tracer.hpp.
enum class Ambiguity : std::uint8_t {
  kStaleWord,  // Below a stack pointer, or tagged and amid random data.
  kOffset,     // In the heap, the distance from the word to the start of a block.
  kBiased,     // An address just before a block, or a base plus a scaled index on a stack.
};
using AmbiguousTargets = std::array<Vector<Address>, 3>;

// What the markers of one heap share. Each thread marks through a MarkingVisitor of its own.
class Marker {
 public:
  // Turning one off is for the libgc adapter, and for the negative controls of the tests.
  struct Settings {
    bool uses_avx2 = os::has_avx2();
    bool decodes_encodings = true;
    bool follows_offsets = true;
    bool follows_biased_pointers = true;
    bool follows_stale_words = true;
    bool records_misses = false;  // For the verifier.
  };

  Marker(Heap& heap, const os::ProcessMemory& memory, const ProtectedRanges& protected_ranges,
         const Settings& settings)
      : heap_(heap), memory_(memory), protected_ranges_(protected_ranges), settings_(settings) {}

  // Any thread. Marks for the coordinator until it is done or until `deadline`.
  void help(Instant deadline);
  [[nodiscard]] bool is_draining() const { return worklist_.is_open(); }
  [[nodiscard]] std::size_t marked_bytes() const { return marked_bytes_; }

  // The rest is for the coordinator, while no other marker runs.

  // Marks, with whoever helps, until no work is left or until `deadline`. Returns whether it
  // finished. No marker runs afterwards.
  bool drain(Instant deadline, FunctionRef<void()> call_for_help);

  // Before a cycle.
  void reset(bool are_marks_cleared);

  // Removes and returns the targets of one kind that are still unmarked.
  Vector<Address> take_ambiguous(Ambiguity ambiguity);
  // Whether markers follow offsets at once, since all unambiguous marking is done.
  void set_marks_offset_targets(bool marks) { marks_offset_targets_ = marks; }

  [[nodiscard]] const Settings& settings() const { return settings_; }
  [[nodiscard]] Duration time_spent() const { return Duration(nanoseconds_spent_); }
  // A block that could not be read, so that the marks may be incomplete; zero if there is none.
  [[nodiscard]] Address unreadable_block() const { return unreadable_block_; }

  // For the verifier: whether a word may have pointed at `address` without marking the block that
  // is there now, since marks were cleared.
  [[nodiscard]] bool may_have_missed(Address address) const {
    return address >= lowest_heap_end_ ||
           heap_.marks().missed_pages().contains(heap_.page_map().page_at(address));
  }

 private:
  friend class MarkingVisitor;

  // For the heap as it is now. Only while no other marker runs.
  void update_decoder();
  void add_ambiguous(const AmbiguousTargets& targets);
  void record_miss(Address address);

  Heap& heap_;
  const os::ProcessMemory& memory_;
  const ProtectedRanges& protected_ranges_;
  const Settings& settings_;
  PointerDecoder decoder_;
  bool decoder_decodes_all_ = true;
  Address lowest_heap_end_ = ~Address{0};  // Of any scan since marks were cleared.
  bool marks_offset_targets_ = false;
  MarkingWorklist worklist_;
  Mutex ambiguous_lock_;
  AmbiguousTargets ambiguous_;
  alignas(64) std::atomic<std::size_t> marked_bytes_ = 0;
  std::atomic<Duration::rep> nanoseconds_spent_ = 0;
  std::atomic<Address> unreadable_block_ = 0;
};

}  // namespace gcm

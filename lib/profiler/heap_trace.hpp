#pragma once

#include <optional>

#include "gc/pointer_decoder.hpp"
#include "profiler/reachability.hpp"
#include "profiler/stopped_heap.hpp"

namespace gcm::leaks {

// One trace of a stopped heap. Only add_root() reads memory outside the heap, so trace() may run in
// a copy-on-write child. For one thread.
class HeapTrace {
 public:
  // Encoded pointers are looked for in the first `max_decoded_bytes` of the roots, and in as many
  // of the reachable blocks.
  HeapTrace(const PageMap& page_map, const AllocationTable& table, const Roots& roots,
            std::size_t max_decoded_bytes);

  // `memory` may be a temporary copy of what lies at the root's address.
  void add_root(Root root, Range memory);
  void trace();

  [[nodiscard]] const StoppedHeap& heap() const { return heap_; }

  // After trace().
  [[nodiscard]] const HeapGraph& graph() const { return *graph_; }
  [[nodiscard]] const Reachability& reachability() const { return *reachability_; }
  // Visits, once each and in order of index, the unreachable blocks to which a root or a reachable
  // block holds an encoded pointer.
  void for_each_encoded_target(FunctionRef<void(BlockIndex, PointerEncoding)> visit) const;

 private:
  using EncodedTargets = Vector<std::pair<BlockIndex, PointerEncoding>>;

  void decode(Range memory, EncodedTargets& targets) const;

  const StoppedHeap heap_;
  const PointerDecoder decoder_;
  const std::size_t max_decoded_bytes_;
  std::size_t decoded_root_bytes_ = 0;
  Vector<std::pair<Root, BlockIndex>> root_pointers_;  // The first one to each block.
  Vector<bool> is_root_target_;
  EncodedTargets encoded_root_targets_;
  std::optional<HeapGraph> graph_;
  std::optional<Reachability> reachability_;
};

}  // namespace gcm::leaks

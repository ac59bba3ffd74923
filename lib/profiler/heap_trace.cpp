#include "profiler/heap_trace.hpp"

#include <algorithm>

namespace gcm::leaks {

HeapTrace::HeapTrace(const PageMap& page_map, const AllocationTable& table, const Roots& roots,
                     std::size_t max_decoded_bytes)
    : heap_(page_map, table, roots),
      decoder_(page_map.range()),
      max_decoded_bytes_(max_decoded_bytes),
      is_root_target_(heap_.get_index_limit()) {}

void HeapTrace::add_root(Root root, Range memory) {
  const Address origin = root.address;
  heap_.for_each_pointer(memory, [&](Address slot, BlockIndex target) {
    if (is_root_target_[target]) return;
    is_root_target_[target] = true;
    root.address = origin + (slot - memory.begin);
    root_pointers_.emplace_back(root, target);
  });
  if (decoded_root_bytes_ >= max_decoded_bytes_) return;
  decoded_root_bytes_ += memory.size();
  decode(memory, encoded_root_targets_);
}

void HeapTrace::trace() {
  reachability_.emplace(graph_.emplace(heap_.build_graph()));
  for (const auto& [root, target] : root_pointers_) reachability_->add_root(root, target);
  reachability_->trace();
}

void HeapTrace::decode(Range memory, EncodedTargets& targets) const {
  decoder_.for_each_pointer(memory, [&](const DecodedPointer& pointer) {
    if (pointer.encoding == PointerEncoding::kPlain ||
        pointer.encoding == PointerEncoding::kMangled)
      return;
    const auto target = heap_.find_index(pointer.address);
    if (target && !(reachability_ && reachability_->reaches(*target))) {
      targets.emplace_back(*target, pointer.encoding);
    }
  });
}

void HeapTrace::for_each_encoded_target(
    FunctionRef<void(BlockIndex, PointerEncoding)> visit) const {
  EncodedTargets targets = encoded_root_targets_;
  std::size_t decoded_bytes = 0;
  for (const BlockIndex index : reachability_->get_reached()) {
    if (decoded_bytes >= max_decoded_bytes_) break;
    heap_.read_block(heap_.locate(index), [&](Range copy, Address /*origin*/) {
      const std::size_t size = std::min(copy.size(), max_decoded_bytes_);
      decode(Range::sized(copy.begin, size), targets);
      decoded_bytes += size;
    });
  }
  std::ranges::sort(targets);
  std::optional<BlockIndex> previous;
  for (const auto& [target, encoding] : targets) {
    if (std::exchange(previous, target) != target && graph_->contains(target) &&
        !reachability_->reaches(target)) {
      visit(target, encoding);
    }
  }
}

}  // namespace gcm::leaks

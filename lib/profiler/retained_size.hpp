#pragma once

#include "profiler/heap_graph.hpp"

namespace gcm::leaks {

// Indexed by stack: the reachable blocks from that stack and the blocks that one of them dominates,
// each counted once. `reachable_count` is the number of blocks that `root_targets` lead to.
Vector<AllocationCount> compute_retained_sizes(const HeapGraph& graph,
                                               std::span<const BlockIndex> root_targets,
                                               std::size_t reachable_count);

}  // namespace gcm::leaks

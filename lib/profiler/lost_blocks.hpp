#pragma once

#include "base/function_ref.hpp"
#include "profiler/reachability.hpp"

namespace gcm::leaks {

// A strict order of stacks that is the same in every run of a program.
using StackOrder = FunctionRef<bool(StackId, StackId)>;

// Divides the unreachable blocks as valgrind does. A block is lost directly if no other lost block
// points to it, and so is one block of each cycle that nothing outside points into: the one whose
// stack `precedes` the others. The rest are lost indirectly, each counted under one direct block
// that leads to it. `encoded_targets`, in ascending order, feed LostGroup::encoded_count.
Vector<LostGroup> classify_lost(const HeapGraph& graph, const Reachability& reachability,
                                StackOrder precedes,
                                std::span<const BlockIndex> encoded_targets = {});

}  // namespace gcm::leaks

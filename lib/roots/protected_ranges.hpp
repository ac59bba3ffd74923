#pragma once

#include "roots/range_set.hpp"

namespace gcm {

// The parts of the heap on which a load may fault or block, such as the guard page of a coroutine's
// stack. Markers read them through the kernel. PageAttributes changes them, between cycles.
using ProtectedRanges = RangeSet;

}  // namespace gcm

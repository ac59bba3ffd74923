// The address ranges that this library has mapped. The root scan skips exactly these, so a range
// is added after its mmap and removed before its munmap. Lock-free: a fork may happen at any time.
#pragma once

#include "base/function_ref.hpp"
#include "base/range.hpp"

namespace gcm::os {

// If the table is full, `range` is scanned like a mapping of the program's.
void add_owned_range(Range range);

// False, with no change, if that would split a range and the table is full. Calls for ranges that
// touch each other must not be concurrent.
[[nodiscard]] bool remove_owned_range(Range range);

// In no particular order.
void for_each_owned_range(FunctionRef<void(Range)> visit);

}  // namespace gcm::os

#pragma once

#include <cstddef>
#include <functional>

#include "harness/blob.hpp"

namespace bench {

// Runs `body(index)` on `count` threads that the heap knows about, all alive at once, and adds up
// the results.
Checksum sum_over_threads(std::size_t count, const std::function<Checksum(std::size_t)>& body);

}  // namespace bench

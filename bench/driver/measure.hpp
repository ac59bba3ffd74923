#pragma once

#include <chrono>
#include <vector>

#include "driver/catalog.hpp"
#include "driver/results.hpp"
#include "driver/variants.hpp"

namespace bench {

// Runs the workload `repeat` times on each variant. A crash, a timeout or a checksum unlike the
// first one fails that variant, and the others go on.
Result measure(const CatalogEntry& workload, std::vector<Variant> variants, int repeat,
               std::chrono::seconds timeout);

}  // namespace bench

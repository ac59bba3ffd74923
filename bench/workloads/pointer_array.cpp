// One array of four million pointers to small blocks, overwritten at random.
#include "harness/pool.hpp"
#include "harness/workload.hpp"

namespace bench {
namespace {

Checksum run() {
  Pool pool(4'000'000,
            [](Random& random) { return Blob::create(random.between(24, 120), random.next()); });
  pool.churn(150'000, 64);
  return pool.checksum();
}

const Registration pointer_array({.name = "pointer-array", .set = "wide", .run = run});

}  // namespace
}  // namespace bench

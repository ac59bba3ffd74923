// The same churn of small blocks, divided among more and more threads. With more threads than
// CPUs, the stalls are mostly the scheduler's.
#include "harness/threads.hpp"
#include "harness/pool.hpp"
#include "harness/workload.hpp"

namespace bench {
namespace {

template <std::size_t Threads>
Checksum run() {
  return sum_over_threads(Threads, [](std::size_t index) {
    const auto create = [](Random& random) {
      return Blob::create(random.skewed(16, 512), random.next());
    };
    Pool pool(64'000 / Threads, create, Random(index));
    pool.churn(192'000 / Threads, 128);
    return pool.checksum();
  });
}

const Registration one({.name = "threads-1", .set = "wide", .run = run<1>});
const Registration two({.name = "threads-2", .set = "wide", .run = run<2>});
const Registration many({.name = "threads-64", .set = "wide", .run = run<64>});
const Registration crowd({.name = "threads-1000", .set = "wide", .run = run<1000>});

}  // namespace
}  // namespace bench

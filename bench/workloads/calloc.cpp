// Zeroed blocks of up to 64 KiB. The checksum reads a byte that only calloc wrote.
#include "harness/pool.hpp"
#include "harness/workload.hpp"

namespace bench {
namespace {

Checksum run() {
  Pool pool(4000, [](Random& random) {
    const std::size_t size = random.skewed(32, random.one_in(16) ? 64 * KiB : KiB);
    return Blob::label(heap::allocate_zeroed(1, size), size, random.next());
  });
  pool.churn(300'000, 32);
  return pool.checksum();
}

const Registration zeroed({.name = "calloc", .set = "wide", .run = run});

}  // namespace
}  // namespace bench

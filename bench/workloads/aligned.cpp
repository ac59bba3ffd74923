// Blocks aligned to a vector, a cache line or two, and sometimes a page.
#include <stdexcept>

#include "harness/pool.hpp"
#include "harness/workload.hpp"

namespace bench {
namespace {

Blob* create_aligned(Random& random) {
  // Nothing in between: mimalloc 2.0.9 gets 256 to 1024 wrong.
  const std::size_t alignment = random.one_in(32) ? 4 * KiB : std::size_t{32} << random.below(3);
  const std::size_t size = alignment * random.between(1, 4);
  void* block = heap::allocate_aligned(alignment, size);
  if (reinterpret_cast<std::uintptr_t>(block) % alignment != 0) {
    throw std::runtime_error("a block is misaligned");
  }
  Blob* blob = Blob::label(block, size, random.next());
  blob->fill_from(sizeof(Blob));
  return blob;
}

Checksum run() {
  Pool pool(10'000, create_aligned);
  pool.churn(300'000, 32);
  return pool.checksum();
}

const Registration aligned({.name = "aligned", .set = "wide", .run = run});

}  // namespace
}  // namespace bench

// A live heap of a given size, replaced a chain at a time. Up to 1 GiB every size does the same
// work after set-up; from there the work, and so the time, should grow linearly.
#include <algorithm>

#include "harness/pool.hpp"
#include "harness/workload.hpp"

namespace bench {
namespace {

constexpr std::size_t kRecordSize = 248;
constexpr std::size_t kRecordsPerChain = 32;
constexpr std::size_t kChainBytes = kRecordSize * kRecordsPerChain;

Blob* create_chain(Random& random) {
  Blob* chain = nullptr;
  for (std::size_t count = 0; count < kRecordsPerChain; ++count) {
    chain = Blob::create(kRecordSize, random.next(), chain);
  }
  return chain;
}

template <std::size_t LiveBytes>
Checksum run() {
  Pool pool(LiveBytes / kChainBytes, create_chain);
  pool.churn(3 * std::max(LiveBytes, GiB) / kChainBytes, 1);
  return pool.checksum();
}

const Registration tiny({.name = "live-1m", .set = "wide", .run = run<MiB>});
const Registration small({.name = "live-16m", .set = "wide", .run = run<16 * MiB>});
const Registration medium({.name = "live-256m", .set = "wide", .run = run<256 * MiB>});
const Registration large({.name = "live-1g", .set = "wide", .run = run<GiB>});
const Registration huge({.name = "live-4g", .set = "wide", .run = run<4 * GiB>});

}  // namespace
}  // namespace bench

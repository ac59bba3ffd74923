// Drops 99% of 512 MiB of small records at random, then idles. The final RSS is the result.
#include <chrono>
#include <thread>
#include <utility>

#include "harness/random.hpp"
#include "harness/stalls.hpp"
#include "harness/workload.hpp"

namespace bench {
namespace {

Checksum run() {
  Random random;
  Blob* records = nullptr;
  for (std::size_t bytes = 0; bytes < 512 * MiB; bytes += records->size) {
    records = Blob::create(random.between(64, 448), random.next(), records);
  }
  Checksum sum = 0;
  Blob* survivors = nullptr;
  StallMeter meter;
  while (records != nullptr) {
    Blob* record = records;
    records = std::exchange(record->next, nullptr);
    if (random.one_in(100)) {
      record->next = std::exchange(survivors, record);
      meter.lap();
    } else {
      sum += consume(record);
    }
  }
  std::this_thread::sleep_for(std::chrono::seconds(3));
  return sum + digest(survivors);
}

const Registration sparse({.name = "sparse", .set = "memory", .run = run});

}  // namespace
}  // namespace bench

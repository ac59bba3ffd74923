// A cache with a fixed budget whose values grow by 40% with each of ten turnovers. Eviction is
// random, so a few old values linger in pages of every size. The final RSS is the result.
#include <utility>

#include "harness/random.hpp"
#include "harness/stalls.hpp"
#include "harness/workload.hpp"

namespace bench {
namespace {

constexpr std::size_t kBudget = 128 * MiB;
constexpr std::size_t kFirstSize = 128;

class Cache {
 public:
  // Values are between `size` and twice that.
  void insert(std::size_t size) {
    Blob* value = Blob::create(random_.between(size, 2 * size), random_.next());
    bytes_ += value->size;
    while (bytes_ > kBudget) evict();
    values_[count_++] = value;
  }

  [[nodiscard]] Checksum checksum() const {
    Checksum sum = evicted_;
    for (Blob* value : values_.first(count_)) sum += digest(value);
    return sum;
  }

 private:
  void evict() {
    std::swap(random_.pick(values_.first(count_)), values_[count_ - 1]);
    Blob* victim = std::exchange(values_[--count_], nullptr);
    bytes_ -= victim->size;
    evicted_ += consume(victim);
  }

  std::span<Blob*> values_ = make_slots<Blob>(kBudget / kFirstSize);
  std::size_t count_ = 0;
  std::size_t bytes_ = 0;
  Checksum evicted_ = 0;
  Random random_;
};

constexpr std::size_t inserts_per_turnover(std::size_t size) { return kBudget / (size * 3 / 2); }

Checksum run() {
  constexpr std::size_t kInsertsPerUnit = 16;
  Cache cache;
  std::size_t size = kFirstSize;
  for (std::size_t count = 0; count < inserts_per_turnover(size); ++count) cache.insert(size);
  for (int turnover = 0; turnover < 10; ++turnover) {
    size = size * 7 / 5;
    timed_units(inserts_per_turnover(size) / kInsertsPerUnit, kInsertsPerUnit,
                [&] { cache.insert(size); });
  }
  return cache.checksum();
}

const Registration drift({.name = "drift", .set = "memory", .run = run});

}  // namespace
}  // namespace bench

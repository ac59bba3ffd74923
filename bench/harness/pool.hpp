#pragma once

#include <cstddef>
#include <span>
#include <utility>

#include "harness/blob.hpp"
#include "harness/random.hpp"
#include "harness/stalls.hpp"

namespace bench {

// A fixed number of live chains, replaced at random by what `Create` returns.
template <class Create>
class Pool {
 public:
  Pool(std::size_t count, Create create, Random random = Random{})
      : slots_(make_slots<Blob>(count)), create_(create), random_(random) {
    for (Blob*& slot : slots_) slot = create_(random_);
  }

  // Times `units` units of work, each of `replacements` replacements.
  void churn(std::size_t units, std::size_t replacements) {
    timed_units(units, replacements, [this] {
      Blob* fresh = create_(random_);
      sum_ += consume(std::exchange(random_.pick(slots_), fresh));
    });
  }

  // Covers every chain that was ever in the pool.
  [[nodiscard]] Checksum checksum() const {
    Checksum sum = sum_;
    for (Blob* chain : slots_) sum += digest(chain);
    return sum;
  }

 private:
  std::span<Blob*> slots_;
  Create create_;
  Random random_;
  Checksum sum_ = 0;
};

}  // namespace bench

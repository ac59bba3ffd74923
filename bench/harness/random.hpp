#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <span>

namespace bench {

// A linear congruential generator: cheap enough not to hide the allocator's cost.
class Random {
 public:
  explicit Random(std::uint64_t seed = 0) : state_(seed) {}

  std::uint32_t next() {
    state_ = (state_ * 6364136223846793005U) + 1442695040888963407U;
    return static_cast<std::uint32_t>(state_ >> 32U);
  }

  // The limit must fit in 32 bits.
  std::size_t below(std::size_t limit) { return (next() * limit) >> 32U; }
  std::size_t between(std::size_t low, std::size_t limit) { return low + below(limit - low); }
  bool one_in(std::size_t count) { return below(count) == 0; }

  // Each doubling from `low` up to `limit` is as likely, so small sizes are the common ones.
  std::size_t skewed(std::size_t low, std::size_t limit) {
    const std::size_t base = low << below(std::bit_width(limit / low) - 1);
    return base + below(base);
  }

  template <class T>
  T& pick(std::span<T> items) {
    return items[below(items.size())];
  }

 private:
  std::uint64_t state_;
};

}  // namespace bench

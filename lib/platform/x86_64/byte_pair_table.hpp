#pragma once

#include <array>
#include <cstdint>

#include "platform/x86_64/word.hpp"

namespace gcm::os {

// Eight sets of byte pairs, the buckets, stored by nibble so that a vector shuffle can look them
// up. A bucket also matches the pairs that mix the nibbles of its members.
struct BytePairTable {
  using Nibbles = std::array<std::uint8_t, 16>;

  // The first byte of `pair` is its low one.
  void insert(unsigned bucket, std::uint16_t pair) {
    for (unsigned index = 0; index < nibbles.size(); ++index) {
      nibbles[index][pair >> (4 * index) & 15] |= 1U << bucket;
    }
  }

  // One bit for each bucket that matches the two bytes at `address`.
  [[nodiscard]] unsigned get_buckets_at(Address address) const {
    const std::uint64_t pair = racy_word_at(address);
    return nibbles[0][pair & 15] & nibbles[1][pair >> 4 & 15] & nibbles[2][pair >> 8 & 15] &
           nibbles[3][pair >> 12 & 15];
  }

  std::array<Nibbles, 4> nibbles{};
};

}  // namespace gcm::os

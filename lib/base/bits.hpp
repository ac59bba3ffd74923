// Iteration over the set bits of a word.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>

namespace gcm {

// The bit for `index` within its 64-bit word of a bitmap.
constexpr std::uint64_t bit_of(std::size_t index) { return std::uint64_t{1} << (index % 64); }

// Calls `visit(index)` for each set bit, lowest first.
template <typename Visitor>
void for_each_set_bit(std::uint64_t bits, const Visitor& visit) {
  for (; bits != 0; bits &= bits - 1) visit(static_cast<unsigned>(std::countr_zero(bits)));
}

// Calls `visit(first, count)` for each run of set bits, lowest first.
template <typename Visitor>
void for_each_bit_run(std::uint64_t bits, const Visitor& visit) {
  while (bits != 0) {
    const unsigned first = std::countr_zero(bits);
    visit(first, static_cast<unsigned>(std::countr_one(bits >> first)));
    bits &= bits + bit_of(first);
  }
}

}  // namespace gcm

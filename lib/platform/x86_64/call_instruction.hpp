#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

namespace gcm::os {

// The bytes of code that precede an address.
using PrecedingCode = std::array<std::uint8_t, 7>;

// Whether the address may be a return address: a direct or an indirect call may end there.
constexpr bool may_end_with_call(const PrecedingCode& code) {
  constexpr std::uint8_t kDirectCall = 0xe8;
  constexpr std::uint8_t kIndirectGroup =
      0xff;  // A call if the ModR/M byte has 2 in its reg field.
  return code[code.size() - 5] == kDirectCall ||
         std::ranges::any_of(std::array{2, 3, 4, 6, 7}, [&](int length) {
           const std::size_t start = code.size() - length;
           return code[start] == kIndirectGroup && (code[start + 1] >> 3 & 7) == 2;
         });
}

}  // namespace gcm::os

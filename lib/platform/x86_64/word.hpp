// Machine words as a conservative scan reads them.
#pragma once

#include <cstdint>

#include "base/range.hpp"

namespace gcm::os {

inline constexpr Address kAddressBits = (Address{1} << 47) - 1;

// A scan may read this many bytes past the end of its range.
inline constexpr std::size_t kScanOverrun = 40;

// Markers read what the program is writing, by design.
[[gnu::no_sanitize_thread]] inline std::uint64_t racy_word_at(Address at) {
  std::uint64_t word = 0;
  __builtin_memcpy(&word, pointer_to(at), sizeof word);
  asm("" : "+r"(word));  // One load, however often the value is used.
  return word;
}

inline bool has_avx2() {
  __builtin_cpu_init();
  return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2");
}

}  // namespace gcm::os

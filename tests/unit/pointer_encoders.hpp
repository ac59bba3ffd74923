// The exact encodings of an address, written independently of the decoder.
#pragma once

#include <array>
#include <bit>
#include <cstdio>
#include <string>

#include "base/range.hpp"

namespace gcm::test {

inline std::string to_bytes(std::uint64_t word, std::size_t size = sizeof(Address)) {
  return {reinterpret_cast<const char*>(&word), size};
}

inline std::string to_text(const char* format, std::uint64_t word) {
  std::array<char, 24> text{};
  return {text.data(),
          static_cast<std::size_t>(std::snprintf(text.data(), text.size(), format, word))};
}

struct Encoder {
  const char* name;
  std::string (*encode)(Address);
};

inline const auto kEncoders = std::to_array<Encoder>({
    {"48 bits", [](Address address) { return to_bytes(address, 6); }},
    {"right by 1", [](Address address) { return to_bytes(address >> 1); }},
    {"right by 2", [](Address address) { return to_bytes(address >> 2); }},
    {"right by 3", [](Address address) { return to_bytes(address >> 3); }},
    {"right by 4", [](Address address) { return to_bytes(address >> 4); }},
    {"left by 1", [](Address address) { return to_bytes(address << 1 | 1); }},
    {"left by 2", [](Address address) { return to_bytes(address << 2 | 2); }},
    {"left by 3", [](Address address) { return to_bytes(address << 3); }},
    {"left by 4", [](Address address) { return to_bytes(address << 4 | 15); }},
    {"left by 8", [](Address address) { return to_bytes(address << 8 | 0x7f); }},
    {"left by 16", [](Address address) { return to_bytes(address << 16 | 0xabcd); }},
    {"complemented", [](Address address) { return to_bytes(~address); }},
    {"negated", [](Address address) { return to_bytes(-address); }},
    {"byte-swapped", [](Address address) { return to_bytes(std::byteswap(address)); }},
    {"double",
     [](Address address) {
       return to_bytes(std::bit_cast<std::uint64_t>(static_cast<double>(address)));
     }},
    {"30-bit digits",
     [](Address address) { return to_bytes((address & 0x3fff'ffff) | address >> 30 << 32); }},
    {"hexadecimal", [](Address address) { return to_text("%lx", address); }},
    {"upper-case hexadecimal", [](Address address) { return to_text("%016lX", address); }},
    {"decimal", [](Address address) { return to_text("%lu", address); }},
    {"SWIG", [](Address address) { return to_text("_%016lx_p_int", std::byteswap(address)); }},
});

}  // namespace gcm::test

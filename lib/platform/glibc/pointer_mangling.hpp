// In a jmp_buf and in exit handlers, glibc XORs a pointer with a per-process secret, the pointer
// guard, and then rotates it left. Where the guard is stored is private to glibc and differs
// between versions, so it is derived from what setjmp writes.
#pragma once

#include <bit>
#include <cstdint>

#include "base/range.hpp"

namespace gcm::os {

inline constexpr int kPointerRotation = 17;

// Constant for the life of the process. Not inline: keep the value out of hot loops.
std::uint64_t get_pointer_guard();

constexpr std::uint64_t mangle_pointer(Address pointer, std::uint64_t guard) {
  return std::rotl(pointer ^ guard, kPointerRotation);
}

constexpr Address demangle_pointer(std::uint64_t word, std::uint64_t guard) {
  return std::rotr(word, kPointerRotation) ^ guard;
}

// Whether demangle_pointer() with `guard` recovers the registers of a new jmp_buf.
bool demangles_jump_buffer(std::uint64_t guard);

}  // namespace gcm::os

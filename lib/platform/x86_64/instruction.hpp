// Decodes the x86-64 instructions with which compilers set up a call: their size, and their effect
// on the general registers.
#pragma once

#include <cstdint>
#include <optional>
#include <span>

namespace gcm::os {

struct Instruction {
  enum class Effect : std::uint8_t {
    kNone,
    kOverwrite,     // `destination` gets a value that is not modelled.
    kLoadConstant,  // `destination` = `value`
    kCopy,          // `destination` = register number `value`
    kLoadStack,     // `destination` = the word at rsp + `value`
    kPush,          // rsp -= `value`
    kBarrier,       // A call, return, jump or system call.
  };

  std::uint8_t size = 0;
  Effect effect = Effect::kNone;
  std::uint8_t destination = 0;  // As machine code numbers registers: rax, rcx, rdx, rbx, rsp...
  std::int32_t value = 0;
};

inline constexpr std::uint8_t kRaxNumber = 0;
inline constexpr std::uint8_t kRcxNumber = 1;
inline constexpr std::uint8_t kRspNumber = 4;
inline constexpr std::uint8_t kR11Number = 11;

// Nothing if the instruction is of another kind, or does not end within `code`.
std::optional<Instruction> decode_instruction(std::span<const std::uint8_t> code);

}  // namespace gcm::os

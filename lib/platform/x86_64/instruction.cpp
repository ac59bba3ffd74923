#include "platform/x86_64/instruction.hpp"

#include <cstddef>
#include <string_view>

namespace gcm::os {
namespace {

using Effect = Instruction::Effect;

class InstructionDecoder {
 public:
  explicit InstructionDecoder(std::span<const std::uint8_t> code) : code_(code) {}

  std::optional<Instruction> decode() {
    constexpr std::string_view kLegacyPrefixes = "\x66\xf0\xf2\xf3\x2e\x3e\x64\x65";
    std::uint8_t opcode = read_byte();
    for (; kLegacyPrefixes.contains(static_cast<char>(opcode)); opcode = read_byte())
      has_short_operand_ |= opcode == 0x66;
    if ((opcode & 0xf0) == 0x40) {
      rex_ = opcode;
      opcode = read_byte();
    }
    if (opcode == 0xc5) read_byte();  // A two-byte VEX prefix, which implies 0x0f.
    const bool is_known =
        opcode == 0x0f || opcode == 0xc5 ? decode_two_bytes(read_byte()) : decode_one_byte(opcode);
    if (!is_known || offset_ > code_.size()) return std::nullopt;
    result_.size = offset_;
    return result_;
  }

 private:
  std::uint8_t read_byte() { return offset_++ < code_.size() ? code_[offset_ - 1] : 0; }

  std::int32_t read_immediate(std::size_t size) {
    if (size == 1) return static_cast<std::int8_t>(read_byte());
    std::uint32_t value = 0;
    for (std::size_t index = 0; index < size; ++index)
      value |= std::uint32_t{read_byte()} << (8 * index);
    return static_cast<std::int32_t>(value);
  }

  // The low bit of most opcodes selects a full operand rather than a byte.
  std::int32_t read_operand(bool is_full) {
    return read_immediate(!is_full ? 1 : has_short_operand_ ? 2 : 4);
  }

  void read_modrm() {
    const std::uint8_t modrm = read_byte();
    const unsigned mode = modrm >> 6;
    reg_ = (modrm >> 3 & 7) | (rex_ & 4) << 1;
    if (mode == 3) {
      rm_ = (modrm & 7) | (rex_ & 1) << 3;
      return;
    }
    const bool has_sib = (modrm & 7) == 4;
    const std::uint8_t sib = has_sib ? read_byte() : 0;
    const bool has_no_base = mode == 0 && ((has_sib ? sib : modrm) & 7) == 5;
    const std::int32_t displacement = read_immediate(has_no_base || mode == 2 ? 4 : mode);
    if (sib == 0x24 && (rex_ & 3) == 0) stack_offset_ = displacement;
  }

  // No destination means memory. A write of 16 bits keeps the rest of the register.
  bool set_effect(Effect effect, std::optional<std::uint8_t> destination, std::int32_t value = 0) {
    if (destination) {
      result_ = {.effect = has_short_operand_ ? Effect::kOverwrite : effect,
                 .destination = *destination,
                 .value = value};
    }
    return true;
  }

  bool overwrite(std::optional<std::uint8_t> destination, bool is_full = true) {
    // Without a REX prefix, byte registers 4 to 7 are ah, ch, dh and bh.
    if (destination && !is_full && rex_ == 0) *destination &= 3;
    return set_effect(Effect::kOverwrite, destination);
  }

  bool skip_immediate(std::size_t size, Effect effect = Effect::kNone, std::int32_t value = 0) {
    offset_ += size;
    result_ = {.effect = effect, .value = value};
    return true;
  }

  // add, or, adc, sbb, and, sub, xor and cmp, each in six forms.
  bool decode_arithmetic(std::uint8_t opcode) {
    const bool is_full = (opcode & 1) != 0;
    const bool is_comparison = opcode >= 0x38;
    if ((opcode & 4) != 0) {
      read_operand(is_full);
      return is_comparison || overwrite(kRaxNumber);
    }
    read_modrm();
    if ((opcode == 0x31 || opcode == 0x33) && rm_ == reg_)
      return set_effect(Effect::kLoadConstant, reg_, 0);
    return is_comparison || overwrite((opcode & 2) != 0 ? reg_ : rm_, is_full);
  }

  bool decode_one_byte(std::uint8_t opcode) {
    const bool is_full = (opcode & 1) != 0;
    const std::uint8_t embedded = (opcode & 7) | (rex_ & 1) << 3;
    switch (opcode) {
      case 0x00 ... 0x3f:
        return (opcode & 7) < 6 && decode_arithmetic(opcode);
      case 0x50 ... 0x57:
        return skip_immediate(0, Effect::kPush, 8);
      case 0x68:
      case 0x6a:
        return skip_immediate(opcode == 0x68 ? 4 : 1, Effect::kPush, 8);
      case 0x70 ... 0x7f:  // jcc
        return skip_immediate(1);
      case 0x90:  // nop
        return rex_ == 0;
      case 0x98:  // cltq
        return overwrite(kRaxNumber);
      case 0xa8:  // test
      case 0xa9:
        read_operand(is_full);
        return true;
      case 0xb8 ... 0xbf:  // mov
        if ((rex_ & 8) != 0) return skip_immediate(8) && overwrite(embedded);
        return set_effect(Effect::kLoadConstant, embedded, read_operand(true));
      case 0x58 ... 0x5f:  // pop
      case 0xc3:           // ret
      case 0xc9:           // leave
      case 0xcc:           // int3
        return skip_immediate(0, Effect::kBarrier);
      case 0xe8:  // call
      case 0xe9:  // jmp
      case 0xeb:
        return skip_immediate(opcode == 0xeb ? 1 : 4, Effect::kBarrier);
      default:
        read_modrm();
        return decode_with_modrm(opcode);
    }
  }

  bool decode_with_modrm(std::uint8_t opcode) {
    const bool is_full = (opcode & 1) != 0;
    const unsigned extension = reg_ & 7;
    switch (opcode) {
      case 0x63:  // movslq
      case 0x8b:  // mov
        if (rm_) return set_effect(Effect::kCopy, reg_, *rm_);
        return stack_offset_ ? set_effect(Effect::kLoadStack, reg_, *stack_offset_)
                             : overwrite(reg_);
      case 0x89:  // mov
        return set_effect(Effect::kCopy, rm_, reg_);
      case 0x88:
        return overwrite(rm_, false);
      case 0x8a:
      case 0x8d:  // lea
        return overwrite(reg_, is_full);
      case 0x69:  // imul
      case 0x6b:
        read_operand(opcode == 0x69);
        return overwrite(reg_);
      case 0x80:  // Arithmetic with a constant.
      case 0x81:
      case 0x83: {
        const std::int32_t operand = read_operand(opcode == 0x81);
        if (is_full && extension == 5 && rm_ == kRspNumber)
          return skip_immediate(0, Effect::kPush, operand);
        return extension == 7 || overwrite(rm_, is_full);
      }
      case 0x84:  // test
      case 0x85:
        return true;
      case 0xc0:  // Shifts.
      case 0xc1:
      case 0xd0 ... 0xd3:
        return skip_immediate(opcode < 0xd0 ? 1 : 0) && overwrite(rm_, is_full);
      case 0xc6:  // mov
        return skip_immediate(1) && overwrite(rm_, false);
      case 0xc7:
        return set_effect(Effect::kLoadConstant, rm_, read_operand(true));
      case 0xf6:  // test, not, neg; mul and div write two registers.
      case 0xf7:
        if (extension == 0) read_operand(is_full);
        return extension == 0 ||
               (extension < 4 ? overwrite(rm_, is_full) : skip_immediate(0, Effect::kBarrier));
      case 0xff:  // inc, dec, call, jmp, push
        if (extension < 2) return overwrite(rm_);
        return skip_immediate(0, extension == 6 ? Effect::kPush : Effect::kBarrier, 8);
      case 0x86:  // xchg
      case 0x87:
        return skip_immediate(0, Effect::kBarrier);
      default:
        return false;
    }
  }

  bool decode_two_bytes(std::uint8_t opcode) {
    if (opcode == 0x05) return skip_immediate(0, Effect::kBarrier);  // syscall
    if ((opcode & 0xf0) == 0x80) return skip_immediate(4);           // jcc
    read_modrm();
    switch (opcode) {
      case 0x10 ... 0x17:  // Vector moves and logic, nop and endbr64.
      case 0x1e:
      case 0x1f:
      case 0x28:
      case 0x29:
      case 0x57:
      case 0x60 ... 0x6f:
      case 0x7f:
      case 0xd6:
      case 0xef:
        return true;
      case 0x40 ... 0x4f:  // cmov, imul, movzx, movsx
      case 0xaf:
      case 0xb6:
      case 0xb7:
      case 0xbe:
      case 0xbf:
        return overwrite(reg_);
      case 0x90 ... 0x9f:  // setcc
        return overwrite(rm_, false);
      case 0x7e:  // movq, cmpxchg, xadd
      case 0xb1:
      case 0xc1:
        return skip_immediate(0, Effect::kBarrier);
      default:
        return false;
    }
  }

  std::span<const std::uint8_t> code_;
  std::size_t offset_ = 0;
  std::uint8_t rex_ = 0;
  bool has_short_operand_ = false;
  // The operands of the ModRM byte. `rm_` is set for a register, `stack_offset_` for offset(%rsp).
  std::uint8_t reg_ = 0;
  std::optional<std::uint8_t> rm_;
  std::optional<std::int32_t> stack_offset_;
  Instruction result_;
};

}  // namespace

std::optional<Instruction> decode_instruction(std::span<const std::uint8_t> code) {
  return InstructionDecoder(code).decode();
}

}  // namespace gcm::os

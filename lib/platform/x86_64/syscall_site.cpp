#include "platform/x86_64/syscall_site.hpp"

#include <array>
#include <bit>
#include <cerrno>
#include <cstdint>
#include <cstring>

#include "platform/linux/syscall.hpp"
#include "platform/x86_64/instruction.hpp"

namespace gcm::os {
namespace {

// Compilers set up a call within about 40 bytes. Decoding from further back finds the instruction
// boundaries before that.
constexpr std::size_t kMaxTraceDistance = 64;

// By the number that a register has in machine code.
constexpr std::array kRegisterSlots = {REG_RAX, REG_RCX, REG_RDX, REG_RBX, REG_RSP, REG_RBP,
                                       REG_RSI, REG_RDI, REG_R8,  REG_R9,  REG_R10, REG_R11,
                                       REG_R12, REG_R13, REG_R14, REG_R15};

bool is_readable(Address word) {
  // With an invalid first argument this call fails either way, but reads its mask first.
  return system_call(SYS_rt_sigprocmask, -1, word, nullptr, sizeof word) != -EFAULT;
}

std::optional<Instruction> decode_at(Address address, Address end) {
  return decode_instruction({pointer_to<const std::uint8_t>(address), end - address});
}

// Bit `i` is set if an instruction starts at `code.begin + i`. Zero unless the last ends exactly at
// `code.end`.
std::uint64_t find_boundaries(Range code) {
  std::uint64_t boundaries = 0;
  for (Address address = code.begin; address < code.end;) {
    const auto instruction = decode_at(address, code.end);
    if (!instruction) return 0;
    boundaries |= std::uint64_t{1} << (address - code.begin);
    address += instruction->size;
  }
  return boundaries;
}

// The longest run of decodable instructions that ends at `end`.
Range find_code_before(Address end) {
  Range code{end - kMaxTraceDistance, end};
  const Address page = align_down(end, kSystemPageSize);
  if (code.begin < page && !is_readable(page - sizeof page)) code.begin = page;
  while (!code.empty() && find_boundaries(code) == 0) ++code.begin;
  return code;
}

// Follows the value that rax had at a syscall instruction backwards.
class ValueTracer {
 public:
  explicit ValueTracer(const mcontext_t& registers)
      : registers_(registers), stack_pointer_(registers.gregs[REG_RSP]) {}

  // True if `code` was passed without finding the origin, which may then lie before it.
  bool trace_through(Range code) {
    std::uint64_t boundaries = find_boundaries(code);
    if (boundaries == 0) return false;
    while (boundaries != 0) {
      const unsigned offset = std::bit_width(boundaries) - 1;
      boundaries ^= std::uint64_t{1} << offset;
      if (!undo(*decode_at(code.begin + offset, code.end))) return false;
    }
    return true;
  }

  void undo_call() { stack_pointer_ += sizeof(Address); }
  [[nodiscard]] std::optional<long> value() const { return value_; }

 private:
  bool undo(const Instruction& instruction) {
    using enum Instruction::Effect;
    if (instruction.effect == kPush) stack_pointer_ += instruction.value;
    if (instruction.effect == kNone || instruction.effect == kPush) return true;
    if (instruction.effect == kBarrier || instruction.destination == kRspNumber) return false;
    changed_registers_ |= 1U << instruction.destination;
    if (instruction.destination != traced_register_) return true;
    if (instruction.effect == kCopy) {
      traced_register_ = instruction.value;
      if ((changed_registers_ >> traced_register_ & 1) != 0) return true;
      value_ = static_cast<std::int32_t>(registers_.gregs[kRegisterSlots[traced_register_]]);
    } else if (instruction.effect == kLoadConstant) {
      value_ = instruction.value;
    } else if (const Address slot = stack_pointer_ + instruction.value;
               instruction.effect == kLoadStack && is_readable(slot)) {
      value_ = *pointer_to<std::int32_t>(slot);
    }
    return false;
  }

  const mcontext_t& registers_;
  Address stack_pointer_;
  unsigned traced_register_ = kRaxNumber;
  // Those whose value in `registers_` is no longer the one at the traced instruction.
  unsigned changed_registers_ = 1U << kRaxNumber | 1U << kRcxNumber | 1U << kR11Number;
  std::optional<long> value_;
};

struct LeafCall {
  Address call;
  Address function;
};

// The direct call that entered the function of `site`, if that is short and returns at once.
std::optional<LeafCall> find_leaf_call(Address site, Address stack_pointer) {
  constexpr std::uint8_t kReturn = 0xc3;
  constexpr std::uint8_t kCall = 0xe8;
  constexpr std::size_t kCallSize = 5;
  if (*pointer_to<std::uint8_t>(site + kSyscallInstructionSize) != kReturn) return std::nullopt;
  const Address return_address = *pointer_to<Address>(stack_pointer);
  const Address call = return_address - kCallSize;
  if (!is_readable(call) || *pointer_to<std::uint8_t>(call) != kCall) return std::nullopt;
  std::int32_t displacement = 0;
  std::memcpy(&displacement, pointer_to(call + 1), sizeof displacement);
  const Address function = return_address + displacement;
  if (site - function > kMaxTraceDistance) return std::nullopt;
  return LeafCall{.call = call, .function = function};
}

}  // namespace

bool is_syscall_instruction(Address address) {
  const auto* code = pointer_to<const std::uint8_t>(address);
  return code[0] == 0x0f && code[1] == 0x05;
}

std::optional<long> find_syscall_number(Address site, const mcontext_t& registers) {
  ValueTracer tracer(registers);
  const auto leaf = find_leaf_call(site, registers.gregs[REG_RSP]);
  if (!leaf || find_boundaries({leaf->function, site}) == 0) {
    tracer.trace_through(find_code_before(site));
  } else if (tracer.trace_through({leaf->function, site})) {
    tracer.undo_call();
    tracer.trace_through(find_code_before(leaf->call));
  }
  return tracer.value();
}

}  // namespace gcm::os

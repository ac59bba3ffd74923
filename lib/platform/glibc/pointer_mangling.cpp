#include "platform/glibc/pointer_mangling.hpp"

#include <atomic>
#include <csetjmp>

namespace gcm::os {
namespace {

// The three registers that setjmp mangles, and the real value of the first.
struct JumpBufferSample {
  std::uint64_t frame_pointer;
  std::uint64_t stack_pointer;
  std::uint64_t program_counter;
  Address frame_address;
};

[[gnu::noipa]] JumpBufferSample sample_jump_buffer() {
  constexpr int kFramePointerSlot = 1;
  constexpr int kStackPointerSlot = 6;
  constexpr int kProgramCounterSlot = 7;
  std::jmp_buf buffer{};
  _setjmp(buffer);  // NOLINT(cert-err52-cpp,modernize-avoid-setjmp-longjmp): there is no longjmp.
  const auto get_slot = [&](int slot) {
    return static_cast<std::uint64_t>(buffer[0].__jmpbuf[slot]);
  };
  // __builtin_frame_address makes the compiler keep the frame address in rbp.
  return {.frame_pointer = get_slot(kFramePointerSlot),
          .stack_pointer = get_slot(kStackPointerSlot),
          .program_counter = get_slot(kProgramCounterSlot),
          .frame_address = address_of(__builtin_frame_address(0))};
}

constinit std::atomic<std::uint64_t> cached_pointer_guard = 0;

}  // namespace

std::uint64_t get_pointer_guard() {
  // Relaxed: every thread computes the same value.
  std::uint64_t guard = cached_pointer_guard.load(std::memory_order_relaxed);
  if (guard == 0) {
    const JumpBufferSample sample = sample_jump_buffer();
    guard = std::rotr(sample.frame_pointer, kPointerRotation) ^ sample.frame_address;
    cached_pointer_guard.store(guard, std::memory_order_relaxed);
  }
  return guard;
}

bool demangles_jump_buffer(std::uint64_t guard) {
  constexpr std::size_t kMaxFrameOrCodeSize = 1024;
  const JumpBufferSample sample = sample_jump_buffer();
  const Range frame{sample.frame_address - kMaxFrameOrCodeSize, sample.frame_address};
  const Range code =
      Range::sized(reinterpret_cast<Address>(&sample_jump_buffer), kMaxFrameOrCodeSize);
  return demangle_pointer(sample.frame_pointer, guard) == sample.frame_address &&
         frame.contains(demangle_pointer(sample.stack_pointer, guard)) &&
         code.contains(demangle_pointer(sample.program_counter, guard));
}

}  // namespace gcm::os

// Registers and stacks, at the level of x86-64. context.S holds the code.
#pragma once

#include <ucontext.h>

#include <array>
#include <atomic>
#include <csignal>
#include <cstddef>
#include <cstdint>

#include "base/function_ref.hpp"
#include "base/range.hpp"

namespace gcm::os {

inline constexpr std::size_t kRedZoneSize = 128;
inline constexpr std::size_t kXsaveAlignment = 64;
inline constexpr std::size_t kHandlerStubCount = 256;
inline constexpr std::size_t kHandlerStubSize = 16;

struct ResumeFrame {
  // The registers that unblocking signals overwrites, in this order.
  static constexpr std::array kRegisters = {REG_RDI, REG_RSI, REG_RDX, REG_R10, REG_RAX, REG_R11};

  std::array<greg_t, kRegisters.size()> registers;
  long number;  // Of the original call, where rax holds SYS_restart_syscall.
  std::uint64_t signal_mask;
  std::atomic<std::uint32_t>* idle_state;  // Null unless the thread is idle.
  Address return_address;
};

struct HandlerEntry {
  Address handler;
  std::ptrdiff_t frame_displacement;  // By which the signal frame has been moved.
};

static_assert(offsetof(ucontext_t, uc_mcontext.gregs) == 40 &&
              offsetof(ucontext_t, uc_mcontext.fpregs) == 224 &&
              offsetof(ResumeFrame, signal_mask) == 56 && offsetof(ResumeFrame, idle_state) == 64 &&
              sizeof(ResumeFrame) == 80);

}  // namespace gcm::os

extern "C" {

// Pushes the callee-saved registers and calls `body(argument, stack pointer)`, on the stack that
// ends at `stack_end` or, if that is zero, on the current one.
void gcm_call_with_registers_saved(const void* argument, void (*body)(const void*, gcm::Address),
                                   gcm::Address stack_end);

// A signal restorer.
void gcm_return_from_signal();

// Leaves a signal handler without sigreturn, which would make the kernel forget how much of an
// interrupted wait is left. `context` is at a syscall instruction, where rcx and r11 are dead. The
// call is made from here, with `frame` copied below the red zone, and returns to the program after
// leaving the idle state. From label `_begin` to `_end` inclusive, rsp points to that copy.
[[noreturn]] void gcm_resume_at_syscall(const ucontext_t* context,
                                        const gcm::os::ResumeFrame* frame);
extern const char gcm_resumed_call_begin[];
extern const char gcm_resumed_call_end[];

// See idle_state.hpp. Changes no register but rcx and r11.
void gcm_leave_idle_state(std::atomic<std::uint32_t>* state);

// kHandlerStubCount signal handlers. Each calls gcm_enter_program_handler with its index, and then
// jumps to the result.
extern const char gcm_handler_stubs[];
gcm::os::HandlerEntry gcm_enter_program_handler(int signal, siginfo_t* info, ucontext_t* context,
                                                unsigned stub_index, gcm::Address frame);

// A system call whose number the suspend handler can always recover.
long gcm_restartable_syscall(long number, const long* six_arguments);
}

namespace gcm::os {

// The value stays in a register or on the stack up to this point, where a scan will find it.
[[gnu::always_inline]] inline void keep_visible(const void* pointer) {
  asm volatile("" : : "r"(pointer) : "memory");
}

// Unwinders take the calling function's frame for the outermost one from this point on.
[[gnu::always_inline]] inline void end_unwinding_here() {
  asm volatile(".cfi_undefined rip" : : : "memory");
}

// `body` receives the address at which the registers were saved on the caller's stack.
inline void run_on_stack(Address stack_end, FunctionRef<void(Address)> body) {
  gcm_call_with_registers_saved(
      &body,
      [](const void* argument, Address saved_registers) {
        (*static_cast<const FunctionRef<void(Address)>*>(argument))(saved_registers);
      },
      stack_end);
}

// FS and GS, which a signal frame lacks.
std::array<Address, 2> get_segment_bases();

inline void with_registers_on_stack(FunctionRef<void()> body) {
  run_on_stack(0, [body](Address /*saved_registers*/) { body(); });
}

}  // namespace gcm::os

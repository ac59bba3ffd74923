#include "platform/x86_64/interrupted_call.hpp"

#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <cstddef>
#include <utility>

#include "base/thread_state.hpp"
#include "platform/linux/kernel_sigaction.hpp"
#include "platform/linux/restart_kind.hpp"
#include "platform/linux/system_calls.hpp"
#include "platform/x86_64/context.hpp"
#include "platform/x86_64/signal_stack.hpp"
#include "platform/x86_64/syscall_site.hpp"

constinit std::atomic<std::uint32_t> gcm_suspend_epoch = 0;

namespace gcm::os {
namespace {

// In r11: this call has been set up to run again, and has not yet done so.
constexpr greg_t kRestartedByHandler = 0x7265'7374'6172'7421;
// Likewise, but by the kernel and for our SA_RESTART, which the program's handler may lack.
constexpr greg_t kRestartedByKernel = kRestartedByHandler + 1;

int get_timespec_register(long number) {
  if (number == SYS_rt_sigtimedwait) return REG_RDX;
  return number == SYS_io_getevents || number == SYS_io_pgetevents ? REG_R8 : REG_R10;
}

bool has_socket_timeout(long number) {
  return get_restart_kind(number) == RestartKind::kReceiveTimeout ||
         get_restart_kind(number) == RestartKind::kSendTimeout;
}

// Zero if there is none.
Duration get_socket_timeout(long number, const greg_t* registers) {
  timeval timeout{};
  const int option =
      get_restart_kind(number) == RestartKind::kSendTimeout ? SO_SNDTIMEO : SO_RCVTIMEO;
  if (sys::getsockopt(registers[REG_RDI], SOL_SOCKET, option, timeout) != 0 && number == SYS_splice)
    sys::getsockopt(registers[REG_RDX], SOL_SOCKET, SO_SNDTIMEO, timeout);
  return (std::min<long>(timeout.tv_sec, INT32_MAX) * 1s) + (timeout.tv_usec * 1us);
}

long get_sleep_count() {
  rusage usage{};
  sys::getrusage(RUSAGE_THREAD, usage);
  return usage.ru_nvcsw;
}

bool is_same_wait(const WaitState& wait, greg_t site) {
  // Socket timeouts count whole ticks of the kernel's clock, and may end one early.
  return wait.site == site && wait.timeout && now() - wait.resume_time < *wait.timeout / 4 * 3 &&
         get_sleep_count() <= wait.sleep_count_at_resume + 1;
}

bool has_failed_with_eintr(const greg_t* registers) {
  return registers[REG_RAX] == -EINTR && registers[REG_RCX] == registers[REG_RIP] &&
         is_syscall_instruction(registers[REG_RIP] - kSyscallInstructionSize);
}

bool is_restarting(const greg_t* registers, greg_t marker) {
  return registers[REG_R11] == marker && is_syscall_instruction(registers[REG_RIP]);
}

bool is_rewound_by_kernel(const greg_t* registers) {
  return may_block(registers[REG_RAX]) && registers[REG_R11] != kRestartedByHandler &&
         static_cast<Address>(registers[REG_RCX] - registers[REG_RIP]) == kSyscallInstructionSize &&
         is_syscall_instruction(registers[REG_RIP]);
}

// If the signal interrupted the call in gcm_resume_at_syscall, moves the context back to the
// program's syscall instruction and returns the number of the call.
std::optional<long> unwind_resumed_call(greg_t* registers) {
  const Address end = address_of(gcm_resumed_call_end);
  const auto position = static_cast<Address>(registers[REG_RIP]);
  if (position < address_of(gcm_resumed_call_begin) || position > end) return std::nullopt;
  const auto& frame = *pointer_to<const ResumeFrame>(registers[REG_RSP]);
  const bool has_entered_kernel = static_cast<Address>(registers[REG_RCX]) == end;
  if (position != end && !has_entered_kernel) {
    for (std::size_t index = 0; index < frame.registers.size(); ++index)
      registers[ResumeFrame::kRegisters[index]] = frame.registers[index];
  }
  registers[REG_RCX] = has_entered_kernel ? frame.return_address : 0;
  registers[REG_RIP] = frame.return_address - (position != end ? kSyscallInstructionSize : 0);
  registers[REG_RSP] += sizeof frame + kRedZoneSize;
  return frame.number;
}

void finish_call(greg_t* registers, long result) {
  registers[REG_RIP] += kSyscallInstructionSize;
  registers[REG_RAX] = result;
  registers[REG_RCX] = 0;
  registers[REG_R11] = 0;
  this_thread.wait.site = 0;
}

// Pipes and stream sockets copy data before they drop it, so a pointer in it is never invisible.
bool can_complete_during_pause(long number, int descriptor) {
  if (is_pure_wait(number)) return true;
  if (number != SYS_read && number != SYS_readv && number != SYS_recvfrom && number != SYS_recvmsg)
    return false;
  int type = 0;
  if (sys::getsockopt(descriptor, SOL_SOCKET, SO_TYPE, type) == 0) return type == SOCK_STREAM;
  struct stat status{};
  return sys::fstat(descriptor, status) == 0 && S_ISFIFO(status.st_mode);
}

// The kernel ends each signal frame's XSAVE area with a magic word, which the canaries replace.
bool try_become_idle(IdleState& state, std::uint32_t ended_epoch, const ucontext_t& context) {
  constexpr std::size_t kSoftwareBytesOffset = 464;
  const Address area = address_of(context.uc_mcontext.fpregs);
  const auto& layout = *pointer_to<const _fpx_sw_bytes>(area + kSoftwareBytesOffset);
  const Address frame_end =
      context.uc_mcontext.gregs[REG_RSP] - sizeof(ResumeFrame) - (2 * kRedZoneSize);
  const Address next_area = align_down(frame_end - layout.extended_size, kXsaveAlignment);
  state.canaries = {pointer_to<std::uint32_t>(next_area + layout.xstate_size),
                    pointer_to<std::uint32_t>(area + layout.xstate_size)};
  for (volatile std::uint32_t* canary : state.canaries) *canary = IdleState::kCanary;
  if (try_enter_idle_state(state, ended_epoch)) return true;
  *state.canaries[1] = FP_XSTATE_MAGIC2;  // sigreturn checks it.
  return false;
}

}  // namespace

InterruptedCall::InterruptedCall(ucontext_t& context) : context_(context) {
  leave_idle_state();
  greg_t* registers = context.uc_mcontext.gregs;
  number_ = unwind_resumed_call(registers);
  if (is_rewound_by_kernel(registers)) registers[REG_R11] = kRestartedByKernel;
  if (!has_failed_with_eintr(registers)) return;
  if (!number_)
    number_ =
        find_syscall_number(registers[REG_RIP] - kSyscallInstructionSize, context.uc_mcontext);
  has_failed_ = number_ && get_restart_kind(*number_) != RestartKind::kUnknown;
  if (!has_failed_) return;
  WaitState& wait = this_thread.wait;
  // No wrapper records these calls, so an open TimedWait was left by longjmp.
  if (has_socket_timeout(*number_) && std::exchange(wait.is_wrapped, false)) wait.site = 0;
  if (!wait.is_wrapped && !is_same_wait(wait, registers[REG_RIP])) {
    wait.start_time = now();
    wait.timeout.reset();
  }
  wait.site = registers[REG_RIP];
  start_time_ = wait.start_time;
}

void InterruptedCall::resume(IdleState* idle_state, std::uint32_t ended_epoch) {
  if (has_failed_) restart(*number_);
  const greg_t* registers = context_.uc_mcontext.gregs;
  if (!is_restarting(registers, kRestartedByHandler) &&
      !is_restarting(registers, kRestartedByKernel))
    return;
  const long number = number_.value_or(registers[REG_RAX]);
  const bool is_idle = idle_state != nullptr && has_switched_to_signal_stack(context_) &&
                       can_complete_during_pause(number, registers[REG_RDI]) &&
                       try_become_idle(*idle_state, ended_epoch, context_);
  if (!is_idle && registers[REG_RAX] != SYS_restart_syscall) return;

  ResumeFrame frame{.registers = {},
                    .number = number,
                    .signal_mask = get_signal_mask(context_),
                    .idle_state = is_idle ? &idle_state->epoch : nullptr,
                    .return_address = registers[REG_RIP] + kSyscallInstructionSize};
  for (std::size_t index = 0; index < frame.registers.size(); ++index)
    frame.registers[index] = registers[ResumeFrame::kRegisters[index]];
  restore_autodisarm_stack(context_);
  gcm_resume_at_syscall(&context_, &frame);
}

void InterruptedCall::restart(long number) {
  greg_t* registers = context_.uc_mcontext.gregs;
  registers[REG_RIP] -= kSyscallInstructionSize;
  registers[REG_RAX] = number;
  registers[REG_R11] = kRestartedByHandler;
  if (get_restart_kind(number) != RestartKind::kRestartSyscall) {
    shorten_timeout(number);
  } else if (number != SYS_clock_nanosleep || (registers[REG_RSI] & TIMER_ABSTIME) == 0) {
    registers[REG_RAX] = SYS_restart_syscall;
  }
  WaitState& wait = this_thread.wait;
  if (wait.is_wrapped || !wait.timeout) return;
  wait.resume_time = now();
  wait.sleep_count_at_resume = get_sleep_count();
}

void InterruptedCall::shorten_timeout(long number) {
  greg_t* registers = context_.uc_mcontext.gregs;
  WaitState& wait = this_thread.wait;
  const auto get_remaining = [&](Duration timeout) {
    if (!wait.timeout) wait.timeout = timeout;
    return std::max(*wait.timeout - (now() - start_time_), 0ns);
  };
  if (get_restart_kind(number) == RestartKind::kMillisecondTimeout) {
    const auto timeout = static_cast<int>(registers[REG_R10]);
    if (timeout <= 0) return;
    const Duration remaining = get_remaining(timeout * 1ms);
    // Inline callers may rely on their argument registers.
    if (wait.is_wrapped) {
      registers[REG_R10] = std::chrono::ceil<std::chrono::milliseconds>(remaining).count();
    } else if (remaining == 0ns) {
      finish_call(registers, 0);
    }
  } else if (get_restart_kind(number) == RestartKind::kTimespecTimeout) {
    greg_t& argument = registers[get_timespec_register(number)];
    if (argument == 0 || pointer_to<timespec>(argument)->tv_sec > INT32_MAX) return;
    const Duration remaining = get_remaining(to_duration(*pointer_to<timespec>(argument)));
    if (wait.is_wrapped) {
      wait.remaining_time = to_timespec(remaining);
      argument = as_register(&wait.remaining_time);
    } else if (remaining == 0ns) {
      const bool is_error = number == SYS_rt_sigtimedwait || number == SYS_semtimedop;
      finish_call(registers, is_error ? -EAGAIN : 0);
    }
  } else if (has_socket_timeout(number)) {
    const Duration timeout = get_socket_timeout(number, registers);
    if (timeout > 0ns && get_remaining(timeout) == 0ns)
      finish_call(registers, number == SYS_connect ? -EINPROGRESS : -EAGAIN);
  }
}

TimedWait::TimedWait() {
  this_thread.wait.start_time = now();
  this_thread.wait.timeout.reset();
  std::atomic_signal_fence(std::memory_order_seq_cst);
  this_thread.wait.is_wrapped = true;
}

TimedWait::~TimedWait() {
  this_thread.wait.is_wrapped = false;
  this_thread.wait.site = 0;
}

void prepare_context_for_program(ucontext_t& context, int signal) {
  greg_t* registers = context.uc_mcontext.gregs;
  unwind_resumed_call(registers);
  // The kernel restarts no transfer that has moved data.
  const bool has_moved_data = this_thread.transfer_phase == TransferPhase::kContinuation;
  this_thread.transfer_phase = TransferPhase::kNone;
  if (has_moved_data && is_rewound_by_kernel(registers)) registers[REG_R11] = kRestartedByKernel;
  if (is_restarting(registers, kRestartedByHandler) ||
      (is_restarting(registers, kRestartedByKernel) &&
       (has_moved_data || (KernelSigaction::get_raw(signal).flags & SA_RESTART) == 0))) {
    finish_call(registers, -EINTR);
  } else if (has_failed_with_eintr(registers)) {
    registers[REG_RCX] = 0;  // A suspend signal after sigreturn must not restart the call.
  }
}

}  // namespace gcm::os

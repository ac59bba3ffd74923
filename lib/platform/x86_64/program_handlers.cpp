#include "platform/x86_64/program_handlers.hpp"

#include <array>
#include <atomic>
#include <csignal>
#include <cstdint>

#include "base/suspend_deferral.hpp"
#include "platform/linux/kernel_sigaction.hpp"
#include "platform/linux/seccomp.hpp"
#include "platform/linux/system_calls.hpp"
#include "platform/x86_64/context.hpp"
#include "platform/x86_64/idle_state.hpp"
#include "platform/x86_64/interrupted_call.hpp"
#include "platform/x86_64/signal_stack.hpp"

namespace gcm::os {
namespace {

constexpr int kFirstRealtimeSignal = 32;
constexpr std::uint64_t kSynchronousSignals = get_signal_bit(SIGSEGV) | get_signal_bit(SIGBUS) |
                                              get_signal_bit(SIGFPE) | get_signal_bit(SIGILL) |
                                              get_signal_bit(SIGTRAP) | get_signal_bit(SIGSYS) |
                                              get_signal_bit(SIGABRT);

// By stub index. An entry never changes once it is set.
constinit std::array<std::atomic<Address>, kHandlerStubCount> program_handlers{};

Address get_stub(std::size_t index) {
  return address_of(gcm_handler_stubs) + (index * kHandlerStubSize);
}

bool is_stub(Address handler) {
  return Range{get_stub(0), get_stub(kHandlerStubCount)}.contains(handler);
}

void ignore_signal(int /*signal*/) {}

// Queues the signal again, blocked until the thread has released its last Mutex.
bool try_defer_signal(int signal, const siginfo_t& info, ucontext_t& context, Address stub) {
  const std::uint64_t bit = get_signal_bit(signal);
  if ((bit & kSynchronousSignals) != 0 || confined) return false;
  KernelSigaction action = KernelSigaction::get_raw(signal);
  const bool was_reset = action.handler == nullptr && (action.flags & SA_RESETHAND) != 0;
  const bool has_info = (action.flags & SA_SIGINFO) != 0;
  if (!was_reset && std::bit_cast<Address>(action.handler) != stub) return false;
  // Queueing it again could change the order of the values.
  if (has_info && signal >= kFirstRealtimeSignal && info.si_code == SI_QUEUE) return false;

  std::uint64_t handler_mask = 0;
  sys::rt_sigprocmask(SIG_BLOCK, &bit, &handler_mask);
  const long result =
      has_info ? system_call(SYS_rt_tgsigqueueinfo, process_id(), thread_id(), signal, &info)
               : sys::tgkill(process_id(), thread_id(), signal);
  if (result != 0) {
    sys::rt_sigprocmask(SIG_SETMASK, &handler_mask, nullptr);
    return false;
  }
  if (was_reset) {
    action.handler = std::bit_cast<KernelSigaction::Handler>(stub);
    action.install_raw(signal);
  }
  get_signal_mask(context) |= bit;
  this_thread.deferred_signals |= bit;
  return true;
}

}  // namespace

Address wrap_handler_address(Address handler) {
  // The first page holds SIG_DFL, SIG_IGN and SIG_HOLD, and SIG_ERR is -1.
  if (handler + 1 < kSystemPageSize || is_stub(handler)) return handler;
  for (std::size_t index = 0; index < program_handlers.size(); ++index) {
    Address bound = program_handlers[index];
    if (bound == 0 && program_handlers[index].compare_exchange_strong(bound, handler))
      bound = handler;
    if (bound == handler) return get_stub(index);
  }
  return handler;
}

Address unwrap_handler_address(Address handler) {
  return is_stub(handler) ? program_handlers[(handler - get_stub(0)) / kHandlerStubSize].load()
                          : handler;
}

bool has_unwrapped_handler(int ignored_signal) {
  for (int signal = 1; signal < NSIG; ++signal) {
    const auto action = KernelSigaction::get_raw(signal);
    if (signal != ignored_signal && action.runs_handler() &&
        !is_stub(std::bit_cast<Address>(action.handler)))
      return true;
  }
  return false;
}

}  // namespace gcm::os

gcm::os::HandlerEntry gcm_enter_program_handler(int signal, siginfo_t* info, ucontext_t* context,
                                                unsigned stub_index, gcm::Address frame) {
  using namespace gcm;
  using namespace gcm::os;
  leave_idle_state();
  const Address handler = program_handlers[stub_index];
  // Code that has read the stub's address with an inline system call may call it as a function.
  if (address_of(context) != frame + sizeof(Address))
    return {.handler = handler, .frame_displacement = 0};

  // With deferred signals and no lock, the thread is about to unblock them.
  const bool holds_lock = this_thread.suspend_deferral_depth != 0;
  if (holds_lock || this_thread.deferred_signals != 0) {
    if (try_defer_signal(signal, *info, *context, get_stub(stub_index)))
      return {.handler = std::bit_cast<Address>(&ignore_signal), .frame_displacement = 0};
    if (!holds_lock) get_signal_mask(*context) &= ~this_thread.deferred_signals.exchange(0);
  }
  prepare_context_for_program(*context, signal);
  return {.handler = handler, .frame_displacement = prepare_stack_for_program(frame, *context)};
}

void gcm::deliver_deferred_signals() {
  const std::uint64_t signals = this_thread.deferred_signals.exchange(0);
  os::sys::rt_sigprocmask(SIG_UNBLOCK, &signals, nullptr);
}

#include "platform/glibc/suspend_signal.hpp"

#include <atomic>
#include <cerrno>

#include "platform/linux/kernel_sigaction.hpp"
#include "platform/linux/system_calls.hpp"
#include "platform/x86_64/context.hpp"
#include "platform/x86_64/interrupted_call.hpp"
#include "platform/x86_64/signal_stack.hpp"
#include "platform/x86_64/syscall_site.hpp"

namespace gcm::os {
namespace {

// exec discards pending signals with this code. Any other would outlive our handler and kill the
// new program.
constexpr int kSuspendCode = SI_TIMER;

constinit std::atomic<SuspendHandler> suspend_handler = nullptr;
constinit std::atomic<RequestHandler> request_handler = nullptr;
constinit std::atomic<KernelSigaction::Handler> setxid_handler = nullptr;

// The syscall instruction leaves the address of the next one in rcx.
bool is_in_system_call(const mcontext_t& registers) {
  const Address distance = registers.gregs[REG_RCX] - registers.gregs[REG_RIP];
  return distance == 0 || distance == kSyscallInstructionSize;
}

// `interrupted` is null outside a signal handler.
IdlePermit acknowledge(SuspendToken token, const ucontext_t* interrupted) {
  SuspendedContext context{.stack_pointer = address_of(&context),
                           .registers = nullptr,
                           .general_registers = {},
                           .alternate_stack = {},
                           .segment_bases = get_segment_bases()};
  if (interrupted == nullptr) {
    sys::sigaltstack(nullptr, &context.alternate_stack);
  } else {
    const mcontext_t& registers = interrupted->uc_mcontext;
    context.general_registers = {address_of(registers.gregs),
                                 address_of(&registers.gregs[REG_RSP])};
    if (!is_in_system_call(registers)) context.registers = &registers;
    if (has_switched_to_signal_stack(*interrupted))
      context.stack_pointer = registers.gregs[REG_RSP] - kRedZoneSize;
  }
  // Only the signal frame of an idle thread stays intact, not `context`.
  this_thread.segment_bases = context.segment_bases;
  const IdlePermit permit = suspend_handler.load()(token, context);
  keep_visible(&context);
  return permit;
}

void handle_suspend_signal(int signal, siginfo_t* info, void* context) {
  this_thread.has_used_signal_stack = true;
  if (info->si_code != kSuspendCode && info->si_code != SI_QUEUE) {
    if (const auto handler = setxid_handler.load()) handler(signal, info, context);
    return;
  }
  auto& interrupted = *static_cast<ucontext_t*>(context);
  this_thread.suspend_signal_count = this_thread.suspend_signal_count + 1;
  this_thread.has_stale_signal_frame = false;
  InterruptedCall call(interrupted);
  IdlePermit permit;
  if (info->si_code == SI_QUEUE) {
    // The request handler must not unblock these when it releases a lock.
    const std::uint64_t deferred_signals = this_thread.deferred_signals.exchange(0);
    if (const auto handler = request_handler.load()) handler(*info, interrupted);
    this_thread.deferred_signals = deferred_signals;
  } else if (const SuspendToken token = address_of(info->si_value.sival_ptr); token != 0) {
    if (this_thread.suspend_deferral_depth > 0) {
      this_thread.pending_suspend_token = token;
    } else {
      permit = acknowledge(token, &interrupted);
    }
  }
  mark_signal_frame_stale(interrupted);
  call.resume(permit.state, permit.ended_epoch);
}

}  // namespace

void SuspendedContext::for_each_register_sum(FunctionRef<void(Address)> visit) const {
  // Such loops round one operand down to a vector's size, and make up for it with a displacement.
  constexpr std::size_t kDisplacement = 128;
  if (registers == nullptr) return;
  for (int first = 0; first < REG_RSP; ++first) {
    for (int second = 0; second < first; ++second) {
      const Address left = registers->gregs[first];
      const Address right = registers->gregs[second];
      if (left == 0 || right == 0) continue;
      visit(left + right);
      visit(left + right + kDisplacement);
    }
  }
}

void set_suspend_handler(SuspendHandler handler) { suspend_handler = handler; }
void set_request_handler(RequestHandler handler) { request_handler = handler; }

void install_suspend_signal() {
  const auto current = KernelSigaction::get_raw(kSuspendSignal);
  if (current.handler == handle_suspend_signal) return;
  if (current.runs_handler()) setxid_handler = current.handler;
  KernelSigaction{.handler = handle_suspend_signal,
                  .flags = SA_SIGINFO | SA_RESTART | SA_ONSTACK | KernelSigaction::kHasRestorer,
                  .restorer = gcm_return_from_signal,
                  .mask = ~std::uint64_t{0}}
      .install_raw(kSuspendSignal);
}

SignalDelivery send_suspend_signal(pid_t thread, SuspendToken token) {
  siginfo_t info{};
  info.si_signo = kSuspendSignal;
  info.si_code = kSuspendCode;
  info.si_value.sival_ptr = pointer_to(token);
  switch (system_call(SYS_rt_tgsigqueueinfo, process_id(), thread, kSuspendSignal, &info)) {
    case 0:
      return SignalDelivery::kSent;
    case -ESRCH:
      return SignalDelivery::kThreadGone;
    default:
      return SignalDelivery::kRefused;
  }
}

bool thread_exists(pid_t thread) { return sys::tgkill(process_id(), thread, 0) != -ESRCH; }

}  // namespace gcm::os

void gcm::acknowledge_deferred_suspension() {
  using namespace os;
  const SignalsBlocked blocked;
  const SuspendToken token = this_thread.pending_suspend_token;
  this_thread.pending_suspend_token = 0;
  if (token != 0) with_registers_on_stack([token] { acknowledge(token, nullptr); });
}

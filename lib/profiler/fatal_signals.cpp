#include "profiler/fatal_signals.hpp"

#include <array>
#include <atomic>

#include "platform/linux/clock.hpp"
#include "platform/linux/kernel_sigaction.hpp"
#include "platform/linux/system_calls.hpp"
#include "platform/x86_64/context.hpp"

namespace gcm::leaks {
namespace {

using SignalHandler = os::KernelSigaction::Handler;

constexpr std::uint64_t make_signal_set(std::initializer_list<int> signals) {
  std::uint64_t set = 0;
  for (const int signal : signals) set |= os::get_signal_bit(signal);
  return set;
}

// glibc's own two; the second also suspends threads.
constexpr std::uint64_t kReservedSignals = make_signal_set({32, 33});
constexpr std::uint64_t kFatalSignals =
    ~kReservedSignals & ~make_signal_set({SIGKILL, SIGSTOP, SIGCHLD, SIGCONT, SIGTSTP, SIGTTIN,
                                          SIGTTOU, SIGURG, SIGWINCH});
constexpr std::uint64_t kCrashSignals =
    make_signal_set({SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGSYS, SIGTRAP});

constexpr Duration kPostponement = 1ms;
constexpr unsigned kMaxPostponements = 10'000;

constinit FatalSignalHook fatal_signal_hook = nullptr;
// By signal: the program's handler, while call_program_handler is installed in its place.
constinit std::array<std::atomic<SignalHandler>, NSIG> wrapped_handlers{};

bool run_hook(int signal, const void* context) {
  const bool may_wait = (kCrashSignals & os::get_signal_bit(signal)) != 0;
  return fatal_signal_hook(*static_cast<const ucontext_t*>(context), may_wait) || may_wait;
}

// The signal comes again once this thread has had time to leave the allocator.
bool postpone_signal(int signal) {
  static constinit std::atomic<unsigned> postponement_count = 0;
  sigevent event{};
  event.sigev_notify = SIGEV_SIGNAL;
  event.sigev_signo = signal;
  const itimerspec delay{.it_interval = {}, .it_value = os::to_timespec(kPostponement)};
  int timer = 0;
  return ++postponement_count <= kMaxPostponements &&
         os::sys::timer_create(CLOCK_MONOTONIC, event, timer) == 0 &&
         os::sys::timer_settime(timer, 0, delay) == 0;
}

void run_hook_and_terminate(int signal, siginfo_t* /*info*/, void* context) {
  if (!run_hook(signal, context) && postpone_signal(signal)) return;
  os::KernelSigaction{}.install(signal);
  const std::uint64_t set = os::get_signal_bit(signal);
  os::sys::rt_sigprocmask(SIG_UNBLOCK, &set, nullptr);
  os::sys::tgkill(os::process_id(), os::thread_id(), signal);
}

void intercept_default_action(int signal);

// For the two cases in which SIG_DFL returns without a call that we see: the kernel restores it
// for SA_RESETHAND, and abort restores it when a handler of SIGABRT returns.
void call_program_handler(int signal, siginfo_t* info, void* context) {
  const SignalHandler handler = wrapped_handlers[signal];
  intercept_default_action(signal);
  handler(signal, info, context);
  if (signal == SIGABRT) run_hook(signal, context);
}

void intercept_default_action(int signal) {
  if (signal < 1 || signal >= NSIG || (kFatalSignals & os::get_signal_bit(signal)) == 0) return;
  auto action = os::KernelSigaction::get(signal);
  if (action.handler == nullptr) {
    // A stack overflow can be handled only on the program's alternate stack, if it has one.
    const unsigned long stack_flag = signal == SIGSEGV ? SA_ONSTACK : 0;
    os::KernelSigaction{
        .handler = run_hook_and_terminate,
        .flags = SA_SIGINFO | SA_RESTART | stack_flag | os::KernelSigaction::kHasRestorer,
        .restorer = gcm_return_from_signal,
        .mask = ~kReservedSignals}
        .install(signal);
  } else if (action.runs_handler() && action.handler != call_program_handler &&
             action.handler != run_hook_and_terminate &&
             ((action.flags & SA_RESETHAND) != 0 || signal == SIGABRT)) {
    wrapped_handlers[signal] = std::exchange(action.handler, call_program_handler);
    action.install(signal);
  }
}

sighandler_t get_program_handler(int signal, sighandler_t handler) {
  const auto installed = reinterpret_cast<Address>(handler);
  if (installed == reinterpret_cast<Address>(&run_hook_and_terminate)) return SIG_DFL;
  return installed == reinterpret_cast<Address>(&call_program_handler)
             ? reinterpret_cast<sighandler_t>(
                   reinterpret_cast<Address>(wrapped_handlers[signal].load()))
             : handler;
}

}  // namespace

void intercept_fatal_signals(FatalSignalHook hook) {
  fatal_signal_hook = hook;
  for (int signal = 1; signal < NSIG; ++signal) intercept_default_action(signal);
}

sighandler_t after_handler_change(int signal, sighandler_t previous) {
  if (fatal_signal_hook == nullptr) return previous;
  previous = get_program_handler(signal, previous);
  intercept_default_action(signal);
  return previous;
}

}  // namespace gcm::leaks

#pragma once

#include <ucontext.h>

#include <csignal>
#include <cstdint>

#include "platform/linux/syscall.hpp"
#include "platform/x86_64/program_handlers.hpp"

namespace gcm::os {

// In the kernel's signal sets.
constexpr std::uint64_t get_signal_bit(int signal) { return std::uint64_t{1} << (signal - 1); }

// The mask that sigreturn restores.
inline auto& get_signal_mask(ucontext_t& context) { return context.uc_sigmask.__val[0]; }

// The kernel's own layout, through which every signal can be reached and the restorer chosen.
struct KernelSigaction {
  using Handler = void (*)(int, siginfo_t*, void*);
  static constexpr unsigned long kHasRestorer = 0x0400'0000;

  Handler handler = nullptr;
  unsigned long flags = 0;
  void (*restorer)() = nullptr;
  std::uint64_t mask = 0;

  // These two hide the stub through which the handler is entered; see program_handlers.hpp.
  static KernelSigaction get(int signal) {
    KernelSigaction action = get_raw(signal);
    action.handler = unwrap_handler(action.handler);
    return action;
  }
  void install(int signal) const {
    KernelSigaction action = *this;
    action.handler = wrap_handler(handler);
    action.install_raw(signal);
  }

  static KernelSigaction get_raw(int signal) {
    KernelSigaction action;
    system_call(SYS_rt_sigaction, signal, nullptr, &action, sizeof mask);
    return action;
  }
  void install_raw(int signal) const {
    system_call(SYS_rt_sigaction, signal, this, nullptr, sizeof mask);
  }

  // False for SIG_DFL and SIG_IGN.
  [[nodiscard]] bool runs_handler() const { return reinterpret_cast<std::uintptr_t>(handler) > 1; }
};

// Keeps all handlers, including the suspend handler, from running on this thread.
class [[nodiscard]] SignalsBlocked {
 public:
  SignalsBlocked() {
    const std::uint64_t all = ~std::uint64_t{0};
    system_call(SYS_rt_sigprocmask, SIG_SETMASK, &all, &previous_mask_, sizeof all);
  }
  ~SignalsBlocked() {
    system_call(SYS_rt_sigprocmask, SIG_SETMASK, &previous_mask_, nullptr, sizeof previous_mask_);
  }
  SignalsBlocked(const SignalsBlocked&) = delete;
  SignalsBlocked& operator=(const SignalsBlocked&) = delete;

 private:
  std::uint64_t previous_mask_ = 0;
};

}  // namespace gcm::os

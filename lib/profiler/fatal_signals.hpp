// Runs a hook before a signal's default action ends the process. A handler of ours replaces
// SIG_DFL, and the program still reads the action as the default.
#pragma once

#include <ucontext.h>

#include <csignal>
#include <cstring>

namespace gcm::leaks {

// With `may_wait` the signal is a crash or an abort, which cannot be postponed. Otherwise the hook
// may return false to get the signal again shortly.
using FatalSignalHook = bool (*)(const ucontext_t& interrupted, bool may_wait);

// Call before the program starts threads. Until then, the functions below do nothing.
void intercept_fatal_signals(FatalSignalHook hook);

// Call whenever the program has set or read the action of `signal`, with the handler that was
// installed before. Returns the one that the program believes to have been.
sighandler_t after_handler_change(int signal, sighandler_t previous);

// Likewise, for `struct sigaction` and its kernel form. `previous` may be null.
template <typename Action>
void after_action_change(int signal, Action* previous) {
  // The handler is the first member of both.
  sighandler_t installed = SIG_DFL;
  if (previous != nullptr) std::memcpy(&installed, previous, sizeof installed);
  const sighandler_t visible = after_handler_change(signal, installed);
  if (visible == installed) return;
  if (visible == SIG_DFL) *previous = {};
  std::memcpy(static_cast<void*>(previous), &visible, sizeof visible);
}

}  // namespace gcm::leaks

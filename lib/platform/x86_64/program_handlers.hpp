// The kernel enters the program's signal handlers through stubs of ours. A stub
//
// - ends the thread's idle state (idle_state.hpp),
// - postpones the signal while the thread holds a Mutex, so that handlers can fork, longjmp and
//   make calls that we wrap,
// - and restores the context and the stack that the program expects.
//
// It then jumps to the handler, so no frame of ours is in a backtrace. A stub belongs to one
// handler for ever, which makes installing one as atomic as without it, and safe after vfork.
#pragma once

#include <bit>

#include "base/range.hpp"

namespace gcm::os {

// Returns `handler` itself if it is SIG_DFL or the like, is a stub, or no stub is left.
Address wrap_handler_address(Address handler);
// Returns `handler` itself unless it is a stub.
Address unwrap_handler_address(Address handler);

template <typename Function>
Function* wrap_handler(Function* handler) {
  return std::bit_cast<Function*>(wrap_handler_address(std::bit_cast<Address>(handler)));
}

template <typename Function>
Function* unwrap_handler(Function* handler) {
  return std::bit_cast<Function*>(unwrap_handler_address(std::bit_cast<Address>(handler)));
}

// Whether some handler, installed by an inline system call or inside libc, bypasses the stubs.
// Makes a system call for each signal.
bool has_unwrapped_handler(int ignored_signal);

}  // namespace gcm::os

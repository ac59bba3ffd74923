// For code of the library that calls back into the program.
#pragma once

#include <array>
#include <cstring>

#include "base/range.hpp"
#include "platform/x86_64/context.hpp"

namespace gcm {

// Stacks are scanned whole, so frames that have returned would keep blocks alive.
[[gnu::noinline]] inline void clear_dead_stack() {
  std::array<std::byte, 8 * kKiB> frames;
  explicit_bzero(frames.data(), frames.size());
}

// An exception must not leave the library's state half changed. The unwinder takes this frame for
// the last, finds no handler, and the program's runtime calls std::terminate.
template <typename... Arguments>
[[gnu::noipa]] void call_program(void (*function)(Arguments...), Arguments... arguments) {
  os::end_unwinding_here();
  function(arguments...);
  (os::keep_visible(arguments), ...);
}

}  // namespace gcm

#pragma once

#include <sys/mman.h>

#include <cerrno>

#include "base/thread_state.hpp"
#include "platform/linux/system_calls.hpp"
#include "platform/x86_64/context.hpp"

namespace gcm {

// For a handler that blocks all signals. Runs `body`, which may lock a Mutex, on a temporary stack,
// since the interrupted one may be nearly full. False if the thread holds a lock already.
inline bool try_call_from_signal_handler(FunctionRef<void()> body) {
  if (this_thread.suspend_deferral_depth != 0 || this_thread.is_in_collector) return false;
  constexpr std::size_t kStackSize = 256 * kKiB;
  const long mapped = os::sys::mmap(Range::sized(0, kStackSize), PROT_READ | PROT_WRITE,
                                    MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK);
  if (mapped < 0) return false;
  const Range stack = Range::sized(mapped, kStackSize);
  const int saved_errno = errno;
  os::run_on_stack(stack.end, [body](Address) { body(); });
  errno = saved_errno;
  os::sys::munmap(stack);
  return true;
}

}  // namespace gcm

// System calls that bypass libc: they leave errno alone, are no cancellation points, and do not
// pass through the functions that this library interposes.
#pragma once

#include <sys/syscall.h>
#include <sys/types.h>

#include <array>
#include <cstddef>
#include <type_traits>

#include "platform/x86_64/syscall_instruction.hpp"

namespace gcm::os {

template <typename T>
long as_register(T value) {
  if constexpr (std::is_null_pointer_v<T>) {
    return 0;
  } else if constexpr (std::is_pointer_v<T>) {
    return reinterpret_cast<long>(value);
  } else {
    return static_cast<long>(value);
  }
}

// Returns the negated error number on failure.
template <typename... Arguments>
[[gnu::always_inline]] inline long system_call(long number, Arguments... arguments) {
  const std::array<long, 6> values{as_register(arguments)...};
  return execute_syscall(number, values);
}

inline pid_t process_id() { return static_cast<pid_t>(system_call(SYS_getpid)); }
inline pid_t thread_id() { return static_cast<pid_t>(system_call(SYS_gettid)); }

}  // namespace gcm::os

#pragma once

#include <cerrno>

#include "platform/linux/syscall.hpp"
#include "platform/x86_64/context.hpp"
#include "runtime/program_calls.hpp"

namespace gcm::interpose {

using Arguments = CallArguments;

inline long intercept(long number, const Arguments& arguments, ProgramCall call) {
  return intercept_system_call(number, arguments, call);
}

// For a libc function whose parameters are those of system call `number`.
template <typename Function, typename... Values>
auto intercept(long number, Function* function, Values... values) {
  using Result = decltype(function(values...));
  const long result = intercept(number, Arguments{os::as_register(values)...},
                                [&] { return os::as_register(function(values...)); });
  if constexpr (std::is_pointer_v<Result>) {
    return reinterpret_cast<Result>(result);
  } else {
    return static_cast<Result>(result);
  }
}

// As libc's syscall() does.
inline long make_system_call(long number, const Arguments& arguments) {
  return intercept(number, arguments, [&] {
    constexpr long kLowestError = -4095;
    const long result = gcm_restartable_syscall(number, arguments.data());
    if (result >= 0 || result < kLowestError) return result;
    errno = static_cast<int>(-result);
    return -1L;
  });
}

template <typename... Values>
long make_system_call(long number, Values... values) {
  return make_system_call(number, Arguments{os::as_register(values)...});
}

}  // namespace gcm::interpose

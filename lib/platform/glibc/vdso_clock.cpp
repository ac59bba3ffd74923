#include <atomic>
#include <cerrno>

#include "platform/glibc/dynamic_symbols.hpp"
#include "platform/linux/clock.hpp"
#include "platform/linux/syscall.hpp"

namespace gcm::os {
namespace {

using ClockFunction = int (*)(clockid_t, timespec*);

int read_clock_by_system_call(clockid_t clock, timespec* time) {
  return static_cast<int>(system_call(SYS_clock_gettime, clock, time));
}

[[gnu::noinline]] ClockFunction find_clock_function() {
  const int saved_errno = errno;  // getauxval sets it if there is no vDSO.
  const Address function = DynamicSymbols::find_vdso().find_function("__vdso_clock_gettime");
  errno = saved_errno;
  return function != 0 ? reinterpret_cast<ClockFunction>(function) : read_clock_by_system_call;
}

constinit std::atomic<ClockFunction> clock_function = nullptr;

}  // namespace

Duration read_clock(clockid_t clock) {
  // Relaxed: every thread finds the same function.
  ClockFunction function = clock_function.load(std::memory_order_relaxed);
  if (function == nullptr) [[unlikely]] {
    function = find_clock_function();
    clock_function.store(function, std::memory_order_relaxed);
  }
  timespec time{};
  function(clock, &time);
  return to_duration(time);
}

}  // namespace gcm::os

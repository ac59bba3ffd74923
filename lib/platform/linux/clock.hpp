#pragma once

#include <chrono>
#include <ctime>

namespace gcm {

using Duration = std::chrono::nanoseconds;
using Instant = std::chrono::time_point<std::chrono::steady_clock, Duration>;
using namespace std::chrono_literals;

inline constexpr Instant kNever = Instant::max();

namespace os {

constexpr Duration to_duration(const timespec& time) {
  return std::chrono::seconds(time.tv_sec) + Duration(time.tv_nsec);
}

constexpr timespec to_timespec(Duration duration) {
  return {.tv_sec = duration / 1s, .tv_nsec = (duration % 1s).count()};
}

// Calls the vDSO, because a preloaded clock_gettime such as libfaketime's may allocate, and its
// time is not that of futex deadlines. Defined in platform/glibc/vdso_clock.cpp.
Duration read_clock(clockid_t clock);

// steady_clock::now() would need libstdc++.so.
inline Instant now() { return Instant(read_clock(CLOCK_MONOTONIC)); }

inline Duration cpu_time_of_other_threads() {
  return read_clock(CLOCK_PROCESS_CPUTIME_ID) - read_clock(CLOCK_THREAD_CPUTIME_ID);
}

}  // namespace os
}  // namespace gcm

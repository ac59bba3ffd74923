// Assertions for preconditions and invariants. The test build defines GCM_ENABLE_DCHECKS.
#pragma once

namespace gcm {

// Defined in platform/linux/log.cpp.
[[noreturn, gnu::cold]] void fail_check(const char* condition, const char* file, int line);

#ifdef GCM_ENABLE_DCHECKS
inline constexpr bool kDchecksEnabled = true;
#else
inline constexpr bool kDchecksEnabled = false;
#endif

}  // namespace gcm

#define GCM_DCHECK(condition)                                                                 \
  (::gcm::kDchecksEnabled && !(condition) ? ::gcm::fail_check(#condition, __FILE__, __LINE__) \
                                          : void())

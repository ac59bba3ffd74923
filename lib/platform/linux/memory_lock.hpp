// Mapping memory after mlockall. RLIMIT_MEMLOCK counts the size of each mapping, not its touched
// pages, so this library's sparse tables would use up the limit of a small program.
#pragma once

#include <atomic>

#include "base/range.hpp"

namespace gcm::os {

// Whether mlockall(MCL_FUTURE) is in force, and whether RLIMIT_MEMLOCK then applies.
enum class MemoryLock : std::uint8_t { kNone, kUnlimited, kLimited };
inline constinit std::atomic<MemoryLock> memory_lock = MemoryLock::kNone;

// With MCL_FUTURE in force: whether the kernel would lock `size` more bytes.
bool can_lock_bytes(std::size_t size);

// With MCL_FUTURE in force: false if RLIMIT_MEMLOCK is infinite or CAP_IPC_LOCK overrides it.
bool is_memory_lock_limited();

// Like mmap with MAP_FIXED_NOREPLACE, but exempt from MCL_FUTURE. Returns 0 or a negated errno.
long map_unlocked(Range range);

// The segments of this library; empty if it is linked into the executable.
Range get_own_library_range();

// These return 0 or a negated errno. `flags` is 0 or MLOCK_ONFAULT.
long lock_pages(Range range, unsigned flags);
long unlock_pages(Range range);
long lock_all_pages(int flags);
long unlock_all_pages();

}  // namespace gcm::os

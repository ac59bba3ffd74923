#pragma once

#include <cstdint>

namespace gcm {

// The function that the program called for a block. Suppressions name it as a stack's first frame.
enum class AllocationFunction : std::uint8_t {
  kUnknown,
  kMalloc,
  kCalloc,
  kRealloc,
  kMemalign,  // Also aligned_alloc, posix_memalign, valloc and pvalloc.
  kNew,       // Every form of operator new.
  kStrdup,
  kStrndup,
};

}  // namespace gcm

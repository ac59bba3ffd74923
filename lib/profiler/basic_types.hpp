// Small types that a profiled process and the gcmalloc command both use.
#pragma once

#include <compare>
#include <cstdint>

namespace gcm::leaks {

// Dense: ids count from 0 in order of first use.
enum class StackId : std::uint32_t {};
enum class ModuleId : std::uint16_t { kNone = UINT16_MAX };

// The multiplier of Fibonacci hashing.
inline constexpr std::uint64_t kGoldenRatio = 0x9e3779b97f4a7c15;

enum class RootKind : std::uint8_t { kGlobal, kStack, kRegisters, kMapping };

struct AllocationCount {
  std::uint64_t bytes = 0;
  std::uint64_t blocks = 0;

  constexpr AllocationCount& operator+=(const AllocationCount& other) {
    bytes += other.bytes;
    blocks += other.blocks;
    return *this;
  }
  friend constexpr AllocationCount operator+(AllocationCount left, const AllocationCount& right) {
    return left += right;
  }
  constexpr auto operator<=>(const AllocationCount&) const = default;
};

}  // namespace gcm::leaks

#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

namespace gcm {

using Address = std::uintptr_t;

inline constexpr std::size_t kKiB = 1024;
inline constexpr std::size_t kMiB = 1024 * kKiB;
inline constexpr std::size_t kGiB = 1024 * kMiB;
inline constexpr std::size_t kSystemPageSize = 4 * kKiB;
inline constexpr std::size_t kHugePageSize = 2 * kMiB;

// `alignment` is a power of two.
constexpr Address align_down(Address value, std::size_t alignment) {
  return value & ~(alignment - 1);
}
constexpr Address align_up(Address value, std::size_t alignment) {
  return align_down(value + alignment - 1, alignment);
}

inline Address address_of(const volatile void* pointer) {
  return reinterpret_cast<Address>(pointer);
}

template <typename T = void>
T* pointer_to(Address address) {
  return reinterpret_cast<T*>(address);
}

// The addresses from `begin` up to, but without, `end`.
struct Range {
  Address begin = 0;
  Address end = 0;

  static constexpr Range sized(Address begin, std::size_t size) { return {begin, begin + size}; }

  [[nodiscard]] constexpr std::size_t size() const { return end - begin; }
  [[nodiscard]] constexpr bool empty() const { return begin >= end; }
  [[nodiscard]] constexpr bool contains(Address address) const {
    return address - begin < end - begin;
  }
  [[nodiscard]] constexpr bool contains(Range other) const {
    return begin <= other.begin && other.end <= end;
  }
  [[nodiscard]] constexpr bool overlaps(Range other) const {
    return begin < other.end && other.begin < end;
  }
  [[nodiscard]] constexpr Range clipped_to(Range other) const {
    return {std::max(begin, other.begin), std::min(end, other.end)};
  }
  constexpr bool operator==(const Range&) const = default;
};

}  // namespace gcm

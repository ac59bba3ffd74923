// The parameters of an allocation, and the part of a block that the program may use.
#pragma once

#include <cstddef>

#include "base/allocation_function.hpp"
#include "heap/page_map.hpp"

namespace gcm {

struct Request {
  std::size_t size = 0;
  Address caller = 0;
  std::size_t alignment = kGranule;  // A power of two.
  BlockKind kind = BlockKind::kScanned;
  bool zeroed = false;
  AllocationFunction function = AllocationFunction::kUnknown;
};

// The result of malloc_usable_size for a block of `block_size` bytes.
constexpr std::size_t get_usable_size(std::size_t block_size) { return block_size - kSiteTagSize; }

// Whether realloc to `size` bytes leaves a block of `usable_size` bytes unchanged.
constexpr bool stays_in_place(std::size_t size, std::size_t usable_size) {
  return size <= usable_size && size + kGranule >= usable_size / 2;
}

}  // namespace gcm

// The layout of handles and movable blocks.
//
// A handle is a small block whose first word is the address of its movable block. That block's last
// word is a back reference: the handle's offset in the heap, which no scan takes for a pointer.
#pragma once

#include "heap/mark_bitmap.hpp"

namespace gcm::movable {

inline constexpr std::size_t kHandleSize = sizeof(Address);

// The request for `size` bytes. The back reference replaces the site tag.
constexpr std::size_t request_for(std::size_t size) {
  return std::max(size + sizeof(Address) - kSiteTagSize, kGranule);
}

static_assert(kSizeClasses[class_for(request_for(0))].bitmap_words() <=
              MarkBitmap::kFirstAnchorWord);

// Bit 62 makes it an ordinary site tag too.
inline constexpr std::uint64_t kBackReferenceBit = std::uint64_t{1} << 62;

inline std::size_t get_handle_offset(Range block) {
  return *pointer_to<std::uint64_t>(block.end - sizeof(Address)) ^ kBackReferenceBit;
}

// Makes `handle` lead to `block`, which has been allocated for `request` bytes.
inline void attach(Address heap_base, void* handle, void* block, std::size_t request) {
  if (const SizeClass size_class = class_for(request); size_class != kLargeClass) {
    const Address end = address_of(block) + kSizeClasses[size_class].size;
    *pointer_to<std::uint64_t>(end - sizeof(Address)) =
        (address_of(handle) - heap_base) | kBackReferenceBit;
  }
  *static_cast<void* volatile*>(handle) = block;
}

}  // namespace gcm::movable

// Every block records its allocation site. A small block has the tag in its last four bytes, which
// double as one-past-the-end padding; a large block has it in its Span, so that its last page need
// not be touched.
//
// A tag that is positive as a signed number belongs to an ordinary allocated block, so one
// comparison sends every other case down the slow path of free.
#pragma once

#include <cstddef>
#include <cstdint>

#include "base/range.hpp"

namespace gcm {

using SiteTag = std::uint32_t;

inline constexpr std::size_t kSiteTagSize = sizeof(SiteTag);

// The part of the return address that a tag holds.
inline constexpr SiteTag kSiteBits = 0x7fff'ffff;
inline constexpr SiteTag kQuarantinedBit = ~kSiteBits;

// Written by free. Purged and reclaimed blocks have the tag zero instead.
inline constexpr SiteTag kFreedTag = kQuarantinedBit;

constexpr SiteTag make_site_tag(Address caller) { return caller & kSiteBits; }
constexpr bool is_ordinary(SiteTag tag) { return static_cast<std::int32_t>(tag) > 0; }
constexpr bool may_be_free(SiteTag tag) { return (tag & kSiteBits) == 0; }
constexpr bool is_quarantined(SiteTag tag) { return tag > kFreedTag; }

// Whether the return address behind `tag` may lie in `code`.
constexpr bool may_lie_in(SiteTag tag, Range code) {
  return ((tag - code.begin) & kSiteBits) < code.size();
}

// The collector reads the tags of unreachable blocks, which a program that hides pointers may be
// freeing.
[[gnu::always_inline, gnu::no_sanitize_thread]] inline SiteTag load_site_tag(Address block_end) {
  return __atomic_load_n(pointer_to<SiteTag>(block_end - kSiteTagSize), __ATOMIC_RELAXED);
}

[[gnu::always_inline]] inline void store_site_tag(Address block_end, SiteTag tag) {
  *pointer_to<SiteTag>(block_end - kSiteTagSize) = tag;
}

}  // namespace gcm

#include "platform/linux/owned_ranges.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>
#include <span>

namespace gcm::os {
namespace {

// A first page number and a page count, which no scan takes for a pointer. Zero if unused.
using Extent = std::uint64_t;
constexpr unsigned kPageCountBits = 29;

constinit std::array<std::atomic<Extent>, 1024> extents{};
constinit std::atomic<std::size_t> extent_count = 0;  // High-water mark; may exceed the capacity.

Extent encode_extent(Range range) {
  if (range.empty()) return 0;
  return (range.begin / kSystemPageSize << kPageCountBits) | (range.size() / kSystemPageSize);
}

Range decode_extent(Extent extent) {
  return Range::sized((extent >> kPageCountBits) * kSystemPageSize,
                      extent % (Extent{1} << kPageCountBits) * kSystemPageSize);
}

std::span<std::atomic<Extent>> get_extents() {
  return std::span(extents).first(std::min(extent_count.load(), extents.size()));
}

bool insert_extent(Range range) {
  for (;; ++extent_count) {
    const std::span slots = get_extents();
    for (std::atomic<Extent>& slot : slots) {
      Extent unused = 0;
      if (slot == 0 && slot.compare_exchange_strong(unused, encode_extent(range))) return true;
    }
    if (slots.size() == extents.size()) return false;
  }
}

}  // namespace

void add_owned_range(Range range) {
  for (std::atomic<Extent>& slot : get_extents()) {
    Extent extent = slot;
    const Range below = decode_extent(extent);
    if (extent != 0 && below.end == range.begin &&
        slot.compare_exchange_strong(extent, encode_extent({below.begin, range.end}))) {
      return;
    }
  }
  insert_extent(range);
}

bool remove_owned_range(Range range) {
  for (std::atomic<Extent>& slot : get_extents()) {
    const Range owned = decode_extent(slot);
    if (!owned.overlaps(range)) continue;
    const Range below{owned.begin, range.begin};
    const Range above{range.end, owned.end};
    // An extent that is split is the only one that overlaps `range`.
    if (!below.empty() && !above.empty() && !insert_extent(above)) return false;
    slot = encode_extent(below.empty() ? above : below);
  }
  return true;
}

void for_each_owned_range(FunctionRef<void(Range)> visit) {
  for (const std::atomic<Extent>& slot : get_extents()) {
    if (const Extent extent = slot; extent != 0) visit(decode_extent(extent));
  }
}

}  // namespace gcm::os

#pragma once

#include <cstddef>
#include <expected>

#include "base/range.hpp"

namespace gcm::os {

inline constexpr std::size_t kZoneSize = 2048 * kGiB;

// Picks kZoneSize bytes of address space, high and at random, where the kernel places nothing by
// itself. Nothing is reserved, since reservations count against RLIMIT_AS, so the program may map
// memory there with a hint or at a fixed address.
Range choose_zone();

struct MapOptions {
  bool is_shared = false;
  // Heap pages, which mlockall has to lock. Metadata is not locked if RLIMIT_MEMLOCK applies.
  bool holds_program_data = false;
};

// Maps zeroed memory at exactly `range`, which the root scan then skips. The error is an errno:
// EEXIST if any of `range` is mapped.
[[nodiscard]] std::expected<void, int> map_at(Range range, MapOptions options = {});
// Whether the kernel would accept a private mapping of `size` bytes anywhere.
bool can_map_bytes(std::size_t size);
// For ranges from map_at(). False if `range` is still mapped.
bool unmap(Range range);
// Atomically replaces a range from map_at() with zero pages that have no protection or advice.
bool reset_mapping(Range range);

// Purges the pages; they then read as zero. Fails on locked memory.
bool discard(Range range);
void prefer_huge_pages(Range range);
void forbid_huge_pages(Range range);
// Makes the pages resident, without changing what they hold.
void populate(Range range);

// Memory at a fixed address that is mapped as it is needed. Not thread-safe.
class GrowingRegion {
 public:
  explicit GrowingRegion(Address begin) : mapped_{begin, begin} {}
  ~GrowingRegion() { unmap(mapped_); }
  GrowingRegion(const GrowingRegion&) = delete;
  GrowingRegion& operator=(const GrowingRegion&) = delete;

  [[nodiscard]] bool grow_to(std::size_t size);
  [[nodiscard]] Range mapped() const { return mapped_; }

 private:
  Range mapped_;
};

// Zeroed metadata memory, which is never scanned for roots. It is never unmapped: callers keep
// what they may need again. Null when the kernel refuses. Any thread.
void* map_private(std::size_t size);

// Reserves `size` bytes of untouched address space, which map_private releases when the kernel
// refuses it more. A heap that has reached RLIMIT_AS can then still be collected.
[[nodiscard]] bool reserve_emergency_space(std::size_t size);
void release_emergency_space();

}  // namespace gcm::os

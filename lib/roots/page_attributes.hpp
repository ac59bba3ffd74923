#pragma once

#include <array>
#include <cstdint>
#include <utility>

#include "base/function_ref.hpp"
#include "roots/protected_ranges.hpp"

namespace gcm {

enum class PageAttribute : std::uint8_t {
  // These put a page into ProtectedRanges.
  kProtection,     // Other than PROT_READ | PROT_WRITE.
  kProtectionKey,  // Other than the default key.
  kGuardRegion,
  kReplaced,  // Unmapped, mapped anew, poisoned, or under the program's userfaultfd.
  // These only have to end when a large block is freed, as they do when glibc unmaps it.
  kDontFork,
  kWipeOnFork,
  kDontDump,
  kLocked,
  kCount,
};

// What the program's system calls have changed about pages of the heap. Changes need the collector
// lock, unless no cycle can run any more.
class PageAttributes {
 public:
  static constexpr bool is_protecting(PageAttribute attribute) {
    return attribute < PageAttribute::kDontFork;
  }

  void set(Range range, PageAttribute attribute, bool is_set);
  void clear_all(Range range);
  // Brings `protected_ranges` up to date within `range`.
  void update(ProtectedRanges& protected_ranges, Range range) const;

  [[nodiscard]] bool overlaps(Range range) const;
  void for_each_range(FunctionRef<void(Range, bool is_protected)> visit) const;

  // A child lacks the pages that had MADV_DONTFORK.
  void reset_after_fork(ProtectedRanges& protected_ranges);

 private:
  std::array<RangeSet, std::to_underlying(PageAttribute::kCount)> sets_;
};

}  // namespace gcm

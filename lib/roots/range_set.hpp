#pragma once

#include <algorithm>
#include <span>

#include "base/range.hpp"
#include "heap/metadata_allocator.hpp"

namespace gcm {

// The elements of `sorted`, which are disjoint, that overlap `range`.
inline std::span<const Range> find_overlapping(std::span<const Range> sorted, Range range) {
  if (range.empty()) return sorted.first(0);
  const auto first = std::ranges::upper_bound(sorted, range.begin, {}, &Range::end);
  return {first, std::ranges::lower_bound(first, sorted.end(), range.end, {}, &Range::begin)};
}

// A set of addresses.
class RangeSet {
 public:
  void add(Range range) {
    if (!range.empty()) ranges_.insert(erase(range), range);
  }
  void remove(Range range) { erase(range); }
  void clear() { ranges_.clear(); }

  [[nodiscard]] std::span<const Range> all() const { return ranges_; }
  [[nodiscard]] std::span<const Range> get_overlapping(Range range) const {
    return find_overlapping(ranges_, range);
  }
  [[nodiscard]] bool overlaps(Range range) const { return !get_overlapping(range).empty(); }
  [[nodiscard]] bool contains(Range range) const {
    bool has_gap = false;
    for_each_gap(range, [&has_gap](Range) { has_gap = true; });
    return !has_gap;
  }

  // Visits the parts of `range` that are not in the set.
  void for_each_gap(Range range, const auto& visit) const {
    for (const Range member : get_overlapping(range)) {
      if (range.begin < member.begin) visit(Range{range.begin, member.begin});
      range.begin = member.end;
    }
    if (!range.empty()) visit(range);
  }

 private:
  // Returns the position at which `range` would be.
  Vector<Range>::iterator erase(Range range) {
    const std::span overlapping = get_overlapping(range);
    auto position = ranges_.begin() + (overlapping.data() - ranges_.data());
    if (overlapping.empty()) return position;
    const Range below{overlapping.front().begin, range.begin};
    const Range above{range.end, overlapping.back().end};
    position = ranges_.erase(position, position + std::ssize(overlapping));
    if (!above.empty()) position = ranges_.insert(position, above);
    return below.empty() ? position : ranges_.insert(position, below) + 1;
  }

  Vector<Range> ranges_;  // Sorted and disjoint.
};

}  // namespace gcm

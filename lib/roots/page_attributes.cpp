#include "roots/page_attributes.hpp"

#include <algorithm>

namespace gcm {

void PageAttributes::set(Range range, PageAttribute attribute, bool is_set) {
  RangeSet& set = sets_[std::to_underlying(attribute)];
  is_set ? set.add(range) : set.remove(range);
}

void PageAttributes::clear_all(Range range) {
  for (RangeSet& set : sets_) set.remove(range);
}

void PageAttributes::update(ProtectedRanges& protected_ranges, Range range) const {
  protected_ranges.remove(range);
  for (std::size_t index = 0; is_protecting(static_cast<PageAttribute>(index)); ++index) {
    for (const Range part : sets_[index].get_overlapping(range))
      protected_ranges.add(part.clipped_to(range));
  }
}

bool PageAttributes::overlaps(Range range) const {
  return std::ranges::any_of(sets_, [range](const RangeSet& set) { return set.overlaps(range); });
}

void PageAttributes::for_each_range(FunctionRef<void(Range, bool)> visit) const {
  for (std::size_t index = 0; index < sets_.size(); ++index) {
    for (const Range range : sets_[index].all())
      visit(range, is_protecting(static_cast<PageAttribute>(index)));
  }
}

void PageAttributes::reset_after_fork(ProtectedRanges& protected_ranges) {
  RangeSet& missing = sets_[std::to_underlying(PageAttribute::kDontFork)];
  for (const Range range : missing.all()) {
    set(range, PageAttribute::kReplaced, true);
    protected_ranges.add(range);
  }
  missing.clear();
}

}  // namespace gcm

#include "gc/site_table.hpp"

#include <utility>

namespace gcm {
namespace {

constexpr std::size_t kInitialEntryCount = 64;
constexpr std::size_t kEntriesPerSite = 3;

// More than any program has: the tags are overwritten. All further ones share an exempt entry.
constexpr std::size_t kMaxSiteCount = 1 << 18;
constexpr Site::Key kOverflowKey = 1;

}  // namespace

Site& SiteTable::find_entry(Site::Key key) {
  std::size_t index = get_home(key);
  while (entries_[index].key != key && entries_[index].key != 0) {
    index = (index + 1) & (entries_.size() - 1);
  }
  return entries_[index];
}

Site& SiteTable::find_or_add_slow_path(Site::Key key) {
  if (kEntriesPerSite * count_ >= entries_.size()) {
    const Vector<Site> old =
        std::exchange(entries_, Vector<Site>(std::max(2 * entries_.size(), kInitialEntryCount)));
    shift_ = 64 - std::countr_zero(entries_.size());
    for (const Site& site : old) {
      if (site.key != 0) find_entry(site.key) = site;
    }
  }
  Site& site = find_entry(key);
  if (site.key == key) return site;
  if (count_ >= kMaxSiteCount && key != kOverflowKey) return find_or_add_slow_path(kOverflowKey);
  ++count_;
  return site = {.key = key,
                 .state = key == kOverflowKey ? SiteState::kExempt : SiteState::kUnconfirmed};
}

}  // namespace gcm

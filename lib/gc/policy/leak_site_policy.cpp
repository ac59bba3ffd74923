#include "gc/policy/leak_site_policy.hpp"

#include <algorithm>

namespace gcm {
namespace {

constexpr std::size_t kGrowthCyclesToConfirm = 3;

// As multiples of the reserve.
constexpr std::size_t kTotalLimitFactor = 4;
constexpr std::size_t kBulkLossFactor = 4;  // Past this, one cycle fewer is enough.

// A few big blocks are more likely the arrays of a numerical code than a leak.
constexpr std::size_t kMinBlockCount = 8;
constexpr std::size_t kMinBytesFactorForFewBlocks = 12;

// The unconfirmed size classes of one return address that are growing.
struct CallSite {
  BlockCount initial{};
  std::size_t bytes = 0;   // Less those that have been dealt with.
  bool has_grown = false;  // In this cycle, in any class.
};

BlockCount get_lost(const Site& site) {
  return {site.quarantined.bytes + site.held_bytes + site.newly_lost.bytes,
          site.quarantined.blocks + site.newly_lost.blocks};
}

// Whether it has grown within twice its usual interval.
bool is_growing(const Site& site, std::size_t cycle) {
  if (site.growth_count < 2) return site.growth_count == 1 && site.last_growth == cycle;
  return (cycle - site.last_growth) * (site.growth_count - 1) <=
         2 * (site.last_growth - site.first_growth);
}

}  // namespace

bool LeakSitePolicy::confirm_sites(SiteTable& sites, std::size_t cycle,
                                   std::optional<SiteTag> exhausted_site) const {
  std::size_t total = 0;
  sites.for_each([&](const Site& site) {
    total += site.state == SiteState::kUnconfirmed ? get_lost(site).bytes : 0;
  });
  if (total <= reserve) return false;

  HashMap<SiteTag, CallSite> call_sites;
  Vector<Site*> growing;
  sites.for_each([&](Site& site) {
    if (site.state == SiteState::kExempt || !is_growing(site, cycle)) return;
    CallSite& call_site = call_sites[site.tag()];
    call_site.has_grown |= site.last_growth == cycle;
    if (site.state != SiteState::kUnconfirmed) return;
    call_site.initial += get_lost(site);
    call_site.bytes = call_site.initial.bytes;
    growing.push_back(&site);
  });
  // A big structure that was dropped at once, by a call site that goes on losing other blocks.
  sites.for_each([&](Site& site) {
    const bool is_recurring = site.tag() == exhausted_site ||
                              (site.last_growth < cycle && call_sites[site.tag()].has_grown);
    if (site.state == SiteState::kUnconfirmed && is_recurring &&
        get_lost(site).blocks >= kMinBlockCount &&
        get_lost(site).bytes > kBulkLossFactor * reserve) {
      site.state = SiteState::kConfirmedLeak;
    }
  });
  std::erase_if(growing, [&](const Site* site) {
    const BlockCount lost = call_sites[site->tag()].initial;
    return site->state != SiteState::kUnconfirmed ||
           (site->is_large() && lost.blocks < kMinBlockCount &&
            (lost.blocks == 1 || lost.bytes <= kMinBytesFactorForFewBlocks * reserve));
  });
  total = 0;
  for (const Site* site : growing) total += get_lost(*site).bytes;
  std::ranges::sort(growing, std::ranges::greater(), [](const Site* site) {
    return std::pair(site->growth_count, get_lost(*site).bytes);
  });

  bool has_pending = false;
  const auto confirm_while = [&](const auto& is_past_limit) {
    for (Site*& site : growing) {
      if (site == nullptr || site->last_growth != cycle) continue;
      CallSite& call_site = call_sites[site->tag()];
      if (!is_past_limit(call_site)) continue;
      const bool is_bulk_loss = call_site.initial.bytes > kBulkLossFactor * reserve;
      if (site->growth_count + is_bulk_loss + expects_garbage >= kGrowthCyclesToConfirm) {
        site->state = SiteState::kConfirmedLeak;
      } else {
        has_pending = true;
      }
      call_site.bytes -= get_lost(*site).bytes;
      total -= get_lost(*std::exchange(site, nullptr)).bytes;
    }
  };
  // Once a call site is past the reserve, its classes are confirmed until half of that is left.
  confirm_while([this](const CallSite& call_site) {
    return call_site.initial.bytes > reserve && call_site.bytes > reserve / 2;
  });
  const std::size_t total_limit = expects_garbage ? reserve / 8 : kTotalLimitFactor * reserve;
  confirm_while([&](const CallSite& /*call_site*/) { return total > total_limit; });
  return has_pending;
}

}  // namespace gcm

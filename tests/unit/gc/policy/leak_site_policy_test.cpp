#include "gc/policy/leak_site_policy.hpp"

#include <gtest/gtest.h>

#include "gc/policy/retention_limiter.hpp"

namespace gcm {
namespace {

class LeakSitePolicyTest : public testing::Test {
 protected:
  Site& get_site(SiteTag tag, std::size_t size = 256) {
    return sites_.find_or_add(Site::make_key(tag, {.size_class = class_for(size)}, size));
  }

  void lose(SiteTag tag, std::size_t bytes, std::size_t size = 256) {
    Site& site = get_site(tag, size);
    if (site.state != SiteState::kUnconfirmed) return;
    site.quarantined += {bytes, bytes / size};
    if (site.growth_count++ == 0) site.first_growth = cycle_;
    site.last_growth = cycle_;
  }

  // Returns the bytes that stay quarantined.
  std::size_t end_cycle() {
    is_pending_ = policy_.confirm_sites(sites_, cycle_++);
    std::size_t bytes = 0;
    sites_.for_each([&](const Site& site) {
      bytes += site.state == SiteState::kUnconfirmed ? site.quarantined.bytes : 0;
    });
    return bytes;
  }

  bool is_confirmed(SiteTag tag, std::size_t size = 256) {
    return get_site(tag, size).state == SiteState::kConfirmedLeak;
  }

  LeakSitePolicy policy_{.reserve = 8 * kMiB};
  SiteTable sites_;
  std::size_t cycle_ = 1;
  bool is_pending_ = false;
};

TEST_F(LeakSitePolicyTest, ALeakAtOneSiteLeavesAnotherItsWholeReserve) {
  for (int cycle = 0; cycle < 8; ++cycle) {
    lose(1, 4 * kMiB);
    lose(2, kMiB);
    end_cycle();
    EXPECT_EQ(is_confirmed(1), cycle >= 2);
  }
  EXPECT_FALSE(is_confirmed(2));
}

TEST_F(LeakSitePolicyTest, ASetThatHasStoppedGrowingIsNeverConfirmed) {
  lose(1, kGiB);
  end_cycle();
  EXPECT_TRUE(is_pending_);
  for (int cycle = 0; cycle < 100; ++cycle) {
    lose(2, 4 * kMiB);
    lose(3, 64 * kKiB);
    end_cycle();
  }
  EXPECT_FALSE(is_pending_ || is_confirmed(1) || is_confirmed(3));
}

TEST_F(LeakSitePolicyTest, AFewBigBlocksAreNotALeak) {
  for (int cycle = 0; cycle < 8; ++cycle) {
    lose(1, 16 * kMiB, 16 * kMiB);
    end_cycle();
    EXPECT_EQ(is_confirmed(1, 16 * kMiB), cycle >= 6);
  }
}

TEST_F(LeakSitePolicyTest, AWrapperThatLeaksOneSizeKeepsAnother) {
  for (int cycle = 0; cycle < 20; ++cycle) {
    lose(1, 4 * kMiB, 32);
    lose(1, 64 * kKiB, 256);
    end_cycle();
  }
  EXPECT_TRUE(is_confirmed(1, 32));
  EXPECT_FALSE(is_confirmed(1, 256));
}

TEST_F(LeakSitePolicyTest, ThousandsOfSitesShareABoundAndTheLatestGoesLast) {
  constexpr SiteTag kHidingSite = 5000;
  for (int cycle = 0; cycle < 100; ++cycle) {
    for (SiteTag tag = 1; tag <= 2000; ++tag) lose(tag, 2 * kKiB);
    if (cycle > 10) lose(kHidingSite, 64 * kKiB);
    ASSERT_LE(end_cycle(), 32 * kMiB);
  }
  EXPECT_FALSE(is_confirmed(kHidingSite));
}

TEST(RetentionLimiter, LimitsOnlyWhatKeepsGrowing) {
  RetentionLimiter limiter;
  for (int cycle = 0; cycle < 5; ++cycle) limiter.update(kGiB, false);
  EXPECT_EQ(limiter.depth_limit(), RetentionLimiter::kUnlimited);
  limiter.update(2 * kGiB, false);
  EXPECT_EQ(limiter.depth_limit(), 4096U);
  for (int cycle = 0; cycle < 5; ++cycle) limiter.update(kMiB, true);
  EXPECT_EQ(limiter.depth_limit(), 4096U);
  limiter.update(kMiB, false);
  EXPECT_EQ(limiter.depth_limit(), RetentionLimiter::kUnlimited);
}

}  // namespace
}  // namespace gcm

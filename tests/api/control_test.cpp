// Holding off, idle time, statistics and the leak check.

#include <stdexcept>

#include "support.hpp"

namespace {

std::uint64_t get_cycle_count() {
  const gcm_stats stats = gcm_get_stats();
  return stats.full_collections + stats.minor_collections;
}

TEST(HoldOff, NestsAndPreventsCollection) {
  WeakBatch batch;
  {
    const gcm::no_collection outer;
    const std::uint64_t before = get_cycle_count();
    batch = make_weak_batch(allocate_small_block);
    {
      const gcm::no_collection inner;
    }
    leak_bytes(128 << 20);
    EXPECT_FAILS(gcm_collect(), EBUSY);
    EXPECT_EQ(get_cycle_count(), before);
    EXPECT_EQ(count_cleared(batch), 0U);
  }
  EXPECT_FAILS(gcm_allow(), EINVAL);
  EXPECT_GE(collect_and_count_cleared(batch), kMinCollectedCount);
}

TEST(Idle, RunsCycleThatIsDueUnlessDeadlineHasPassed) {
  ASSERT_EQ(gcm_collect(), 0);
  {
    const gcm::no_collection no_collection;
    leak_bytes(128 << 20);
  }
  const std::uint64_t before = get_cycle_count();
  const auto now = std::chrono::steady_clock::now();
  EXPECT_TRUE(gcm::idle(now));
  EXPECT_FALSE(gcm::idle(now + std::chrono::seconds(60)));
  gcm_hold_off();  // The statistics follow the end of a cycle.
  gcm_allow();
  EXPECT_GT(get_cycle_count(), before);
}

TEST(Statistics, CountWhatCollectionDid) {
  const gcm_stats before = gcm_get_stats();
  leak_bytes(64 << 20);
  ASSERT_EQ(gcm_collect(), 0);
  const gcm_stats after = gcm_get_stats();
  EXPECT_GT(after.full_collections, before.full_collections);
  EXPECT_GT(after.pauses, before.pauses);
  EXPECT_GT(after.reclaimed_bytes, before.reclaimed_bytes + (48 << 20));
  EXPECT_GE(after.heap_bytes, after.allocated_bytes);
}

TEST(LeakCheck, IgnoresWhatIsFreedKeptOrWasLostBefore) {
  leak_bytes(1 << 20);
  void* kept = nullptr;
  const auto leaks = gcm::check_leaks([&] {
    keep_alive(std::vector<int>(1000).data());
    kept = allocate_small_block();
  });
  EXPECT_EQ(leaks.blocks, 0U);
  keep_alive(kept);
}

// The test framework's frames hold dangling pointers to pages that it has freed, and those would
// keep the next block there. The result takes that address.
[[gnu::noipa]] std::vector<char> occupy_first_block(std::size_t size) {
  return std::vector<char>(size);
}

TEST(LeakCheck, FindsChildOfFreedParentOnAnyThread) {
  run_on_new_thread([] {
    const auto first = occupy_first_block(2500);
    const auto leaks = gcm::check_leaks([] {
      auto** parent = static_cast<char**>(allocate_small_block());
      parent[2] = std::strcpy(static_cast<char*>(std::malloc(2500)), "lost");
      keep_alive(parent);
      std::free(parent);
    });
    EXPECT_EQ(leaks.blocks, 1U);
    EXPECT_GE(leaks.bytes, 2500U);
    EXPECT_STREQ(static_cast<char*>(leaks.example), "lost");
  });
}

[[gnu::noipa]] void leak_from_two_sites() {
  static volatile int round_count = 3;  // An unrolled loop would have more sites.
  for (int round = 0; round < round_count; ++round) {
    [[maybe_unused]] void* volatile block = std::malloc(3000);
    block = std::calloc(1, 700);
  }
}

TEST(LeakCheck, GivesAllocationSitesLargestFirst) {
  const std::array first{occupy_first_block(3000), occupy_first_block(700)};
  const auto leaks = gcm::check_leaks(leak_from_two_sites);
  ASSERT_EQ(leaks.sites.size(), 2U);
  EXPECT_GE(leaks.sites[0].bytes, 9000U);
  EXPECT_EQ(leaks.sites[0].bytes + leaks.sites[1].bytes, leaks.bytes);
  const auto function = reinterpret_cast<std::uintptr_t>(&leak_from_two_sites);
  for (const gcm_leak_site& site : leaks.sites) {
    EXPECT_EQ(site.blocks, 3U);
    EXPECT_STREQ(site.module, program_invocation_name);
    EXPECT_LT(reinterpret_cast<std::uintptr_t>(site.address) - function, 256U);
  }
}

TEST(LeakCheck, RethrowsExceptionAndAllowsCollectionAgain) {
  EXPECT_THROW((void)gcm::check_leaks([] { throw std::runtime_error("body"); }),
               std::runtime_error);
  EXPECT_EQ(gcm_collect(), 0);
}

}  // namespace

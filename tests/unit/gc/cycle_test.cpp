// Whole cycles, with races replayed at the named sync points.

#include <gtest/gtest.h>
#include <sys/wait.h>

#include <functional>
#include <memory>
#include <vector>

#include "gc/collector.hpp"
#include "test_heap.hpp"

namespace gcm::test {
namespace {

constexpr std::size_t kCanaryCount = 64;  // Too many for stray pointers to save them all.
constexpr Address kLeakSite = 0x2000;
constexpr Address kHidingSite = 0x3000;
constexpr std::size_t kSmallReserve = 12 * kKiB;  // Less than one set of canaries.

class CycleTest : public testing::Test, protected TestHeap, public CycleObserver {
 protected:
  void start(Collector::Settings settings) {
    settings.verify = true;
    settings.observer = this;
    collector_ = std::make_unique<Collector>(heap, userfaultfd, settings);
  }

  void on_sync_point(SyncPoint point) override {
    if (point == action_point_ && action_) std::exchange(action_, nullptr)();
  }

  void run_at(SyncPoint point, std::function<void()> action) {
    action_point_ = point;
    action_ = std::move(action);
  }

  bool collect(CycleKind kind = CycleKind::kFull) {
    allocator_.flush();
    clear_stack();
    return collector_->collect(kind);
  }

  // Returns new blocks whose only pointers, if any, are in `slots`.
  [[gnu::noinline]] std::vector<Hidden> allocate_canaries(void** slots) {
    std::vector<Hidden> blocks;
    for (std::size_t index = 0; index < kCanaryCount; ++index) {
      void* block = allocator_.allocate(200);
      if (slots != nullptr) slots[index] = block;
      blocks.emplace_back(block);
    }
    return blocks;
  }

  [[nodiscard, gnu::noinline]] std::size_t count_survivors(
      const std::vector<Hidden>& blocks) const {
    return std::ranges::count_if(
        blocks, [this](const Hidden& block) { return is_allocated(block.address()); });
  }

  // It outlasts any pause, so marking goes on concurrently.
  void allocate_long_list() {
    for (int length = 0; length < 100'000; ++length) {
      void* next = std::exchange(long_list_, allocator_.allocate(32));
      *static_cast<void**>(long_list_) = next;
    }
  }

  // Loses blocks from kLeakSite in as many cycles as it takes to confirm it.
  void confirm_leak_site() {
    allocator_.set_site(kLeakSite);
    for (int cycle = 0; cycle < 4; ++cycle) {
      allocate_canaries(nullptr);
      ASSERT_TRUE(collect());
    }
  }

  // A block of kHidingSite that nothing points to.
  [[gnu::noinline]] Hidden allocate_hidden_slots() {
    allocator_.set_site(kHidingSite);
    const Hidden slots(static_cast<void*>(allocate_slots()));
    allocator_.set_site(kLeakSite);
    return slots;
  }
  [[gnu::noinline]] std::vector<Hidden> allocate_canaries_in(const Hidden& slots) {
    return allocate_canaries(pointer_to<void*>(slots.address()));
  }

  void** allocate_slots() { return allocator_.allocate<void*>(kCanaryCount * sizeof(void*)); }

  TestAllocator allocator_{*this};
  std::unique_ptr<Collector> collector_;
  void* long_list_ = nullptr;
  void** holder_ = nullptr;

 private:
  SyncPoint action_point_ = SyncPoint::kWriteProtected;
  std::function<void()> action_;
};

class ConcurrentCycleTest : public CycleTest {
 protected:
  void SetUp() override {
    if (const char* reason = os::Userfaultfd().open()) GTEST_SKIP() << reason;
  }

  void start_concurrent(std::size_t reserve = 0) {
    start({.pacing = {.pause = 1us, .reserve = reserve}});
    allocate_long_list();
    ASSERT_TRUE(collect());
    ASSERT_EQ(collector_->statistics().concurrent_cycles, 1U);
  }
};

TEST_F(CycleTest, KeepsWhatIsReachableAndReclaimsTheRest) {
  start({});
  const auto live = allocate_canaries(holder_ = allocate_slots());
  const auto lost = allocate_canaries(nullptr);
  ASSERT_TRUE(collect());
  EXPECT_EQ(count_survivors(live), kCanaryCount);
  EXPECT_LT(count_survivors(lost), kCanaryCount / 4);
}

TEST_F(CycleTest, AMinorCycleFindsNewBlocksThroughOldOnesAndLeavesOldGarbage) {
  start({.pacing = {.stress = true}});
  const auto old = allocate_canaries(holder_ = allocate_slots());
  ASSERT_TRUE(collect());
  const auto young = allocate_canaries(holder_);
  ASSERT_TRUE(collect(CycleKind::kMinor));
  EXPECT_EQ(count_survivors(young), kCanaryCount);
  EXPECT_EQ(count_survivors(old), kCanaryCount);
  ASSERT_TRUE(collect());
  EXPECT_LT(count_survivors(old), kCanaryCount / 4);
}

TEST_F(ConcurrentCycleTest, FindsPointersStoredBehindTheMarker) {
  ASSERT_NO_FATAL_FAILURE(start_concurrent());
  holder_ = allocate_slots();
  std::vector<Hidden> late;
  run_at(SyncPoint::kMarkedConcurrently, [&] { late = allocate_canaries(holder_); });
  ASSERT_TRUE(collect());
  EXPECT_EQ(count_survivors(late), kCanaryCount);
}

TEST_F(ConcurrentCycleTest, FindsPointersInPagesThatWereFreedAndReusedDuringMarking) {
  ASSERT_NO_FATAL_FAILURE(start_concurrent());
  holder_ = static_cast<void**>(std::memset(allocator_.allocate(kMiB), 0, kMiB));
  std::vector<Hidden> late;
  run_at(SyncPoint::kMarkedConcurrently, [&] {
    allocator_.free(static_cast<void*>(holder_));
    late = allocate_canaries(holder_ = allocator_.allocate<void*>(5000));
  });
  ASSERT_TRUE(collect());
  EXPECT_EQ(count_survivors(late), kCanaryCount);
}

TEST_F(ConcurrentCycleTest, LosingTrackingInMidCycleLosesNoBlock) {
  ASSERT_NO_FATAL_FAILURE(start_concurrent());
  holder_ = allocate_slots();
  std::vector<Hidden> late;
  run_at(SyncPoint::kMarkedConcurrently, [&] {
    late = allocate_canaries(holder_);
    userfaultfd.close();
  });
  ASSERT_TRUE(collect());
  EXPECT_EQ(count_survivors(late), kCanaryCount);
}

TEST_F(ConcurrentCycleTest, BlocksBornAndDeadDuringMarkingAreReclaimedAtOnce) {
  ASSERT_NO_FATAL_FAILURE(start_concurrent());
  std::vector<Hidden> lost;
  run_at(SyncPoint::kWriteProtected, [&] {
    lost = allocate_canaries(nullptr);
    allocator_.flush();
  });
  ASSERT_TRUE(collect());
  EXPECT_LT(count_survivors(lost), kCanaryCount / 4);
}

TEST_F(ConcurrentCycleTest, StoppingReclamationInMidCycleAbortsIt) {
  ASSERT_NO_FATAL_FAILURE(start_concurrent());
  const auto hidden = allocate_canaries(nullptr);
  run_at(SyncPoint::kMarkedConcurrently, [&] { collector_->stop_reclaiming("proof"); });
  EXPECT_FALSE(collect());
  EXPECT_EQ(count_survivors(hidden), kCanaryCount);
}

TEST_F(CycleTest, ReclaimsOnlyFromAConfirmedLeakSite) {
  start({.pacing = {.reserve = kSmallReserve}});
  ASSERT_NO_FATAL_FAILURE(confirm_leak_site());
  const auto held = allocate_canaries_in(allocate_hidden_slots());
  const auto lost = allocate_canaries(nullptr);
  allocator_.set_site(kHidingSite);
  const auto hidden = allocate_canaries(nullptr);
  for (int cycle = 0; cycle < 5; ++cycle) ASSERT_TRUE(collect());
  EXPECT_EQ(count_survivors(held), kCanaryCount);
  EXPECT_EQ(count_survivors(hidden), kCanaryCount);
  EXPECT_LT(count_survivors(lost), kCanaryCount / 4);
}

TEST_F(CycleTest, FreeingAQuarantinedBlockExemptsItsSiteAlone) {
  start({.pacing = {.reserve = kSmallReserve}});
  allocator_.set_site(kHidingSite);
  const auto freed = allocate_canaries(nullptr);
  ASSERT_TRUE(collect());
  for (const Hidden& block : freed)
    allocator_.free(pointer_to(block.address()), &collector_->quarantine());
  std::vector<Hidden> hidden;
  for (int cycle = 0; cycle < 5; ++cycle) {
    hidden.append_range(allocate_canaries(nullptr));
    ASSERT_TRUE(collect());
  }
  ASSERT_NO_FATAL_FAILURE(confirm_leak_site());
  const auto lost = allocate_canaries(nullptr);
  ASSERT_TRUE(collect());
  EXPECT_EQ(count_survivors(hidden), hidden.size());
  EXPECT_LT(count_survivors(lost), kCanaryCount / 4);
}

TEST_F(ConcurrentCycleTest, FindsPointersMovedOutOfAHiddenBlockBeforeItIsClassified) {
  ASSERT_NO_FATAL_FAILURE(start_concurrent(kSmallReserve));
  ASSERT_NO_FATAL_FAILURE(confirm_leak_site());
  holder_ = allocate_slots();
  const Hidden slots = allocate_hidden_slots();
  const auto moved = allocate_canaries_in(slots);
  run_at(SyncPoint::kBeforeQuarantine, [&] {
    std::ranges::swap_ranges(std::span(pointer_to<void*>(slots.address()), kCanaryCount),
                             std::span(holder_, kCanaryCount));
  });
  ASSERT_TRUE(collect());
  ASSERT_NE(holder_[0], nullptr);
  EXPECT_EQ(count_survivors(moved), kCanaryCount);
}

TEST_F(ConcurrentCycleTest, FreeingAnUnmarkedBlockCancelsThePendingSweep) {
  ASSERT_NO_FATAL_FAILURE(start_concurrent(kSmallReserve));
  ASSERT_NO_FATAL_FAILURE(confirm_leak_site());
  const auto freed = allocate_canaries(nullptr);
  const auto hidden = allocate_canaries(nullptr);
  run_at(SyncPoint::kBeforeQuarantine, [&] {
    for (const Hidden& block : freed)
      allocator_.free(pointer_to(block.address()), &collector_->quarantine());
  });
  ASSERT_TRUE(collect());
  EXPECT_EQ(count_survivors(hidden), kCanaryCount);
}

TEST_F(CycleTest, ASnapshotKeepsWhatIsMovedOrAllocatedWhileItIsMarked) {
  start({.pacing = {.pause = 1us, .stress = true}});
  collector_->run_locked([this](Address) { collector_->disable_dirty_tracking("refused"); });
  allocate_long_list();
  ASSERT_TRUE(collect());
  const auto moved = allocate_canaries(holder_ = allocate_slots());
  const auto lost = allocate_canaries(nullptr);
  std::vector<Hidden> late;
  run_at(SyncPoint::kSnapshotTaken, [&] {
    void** old =
        std::exchange(holder_, allocator_.allocate<void*>(2 * kCanaryCount * sizeof(void*)));
    std::ranges::swap_ranges(std::span(old, kCanaryCount), std::span(holder_, kCanaryCount));
    allocator_.free(static_cast<void*>(old));
    late = allocate_canaries(holder_ + kCanaryCount);
  });
  ASSERT_TRUE(collect());
  ASSERT_EQ(collector_->statistics().snapshot_cycles, 1U);
  EXPECT_EQ(count_survivors(moved), kCanaryCount);
  EXPECT_EQ(count_survivors(late), kCanaryCount);
  EXPECT_LT(count_survivors(lost), kCanaryCount / 4);
  EXPECT_EQ(waitpid(-1, nullptr, WNOHANG | __WALL), -1);
}

}  // namespace
}  // namespace gcm::test

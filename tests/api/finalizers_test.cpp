#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <list>
#include <string>

#include "support.hpp"

struct MemoryOwner {
  static inline std::atomic<std::size_t> destroyed_count = 0;
  ~MemoryOwner() { ++destroyed_count; }
};

template <>
inline constexpr bool gcm::needs_finalizer<MemoryOwner> = false;

namespace {

std::atomic<std::size_t> finalized_count;

void count_finalizer_call(void* /*block*/, void* /*data*/) { ++finalized_count; }

void* allocate_finalizable(gcm_finalizer_function function, void* data = nullptr) {
  void* block = allocate_small_block();
  EXPECT_EQ(gcm_set_finalizer(block, function, data), 0);
  return block;
}

// A block that a stale word kept alive may be finalized in a later test, hence the tolerance.
class Finalizer : public testing::Test {
 protected:
  void SetUp() override {
    gcm_use_finalizer_thread(0);
    collect_and_finalize();
    finalized_count = 0;
  }
  void TearDown() override { gcm_use_finalizer_thread(1); }
};

TEST_F(Finalizer, RunsOnlyOnceUnreachable) {
  std::vector<void*> holder;
  holder.reserve(kBatchSize);
  make_weak_batch([&] { return holder.emplace_back(allocate_finalizable(count_finalizer_call)); });
  collect_and_finalize();
  EXPECT_EQ(finalized_count, 0U);
  std::ranges::fill(holder, nullptr);
  ASSERT_EQ(gcm_collect(), 0);
  EXPECT_GE(gcm_finalizers_due(), kMinCollectedCount);
  EXPECT_GE(gcm_run_finalizers(), kMinCollectedCount);
  EXPECT_GE(finalized_count, kMinCollectedCount);
}

TEST_F(Finalizer, FindsReferentsAndDataIntactAfterWaitingForCycles) {
  const auto batch = make_weak_batch([] {
    const auto check = [](void* block, void* data) {
      EXPECT_STREQ(*static_cast<char**>(block), "referent");
      EXPECT_STREQ(static_cast<char*>(data), "data");
      ++finalized_count;
    };
    void* block = allocate_finalizable(check, strdup("data"));
    *static_cast<char**>(block) = strdup("referent");
    return block;
  });
  EXPECT_GE(collect_and_count_cleared(batch), kMinCollectedCount);
  leak_bytes(32 << 20);
  collect_and_finalize();
  EXPECT_GE(finalized_count, kMinCollectedCount);
}

TEST_F(Finalizer, DestroysCyclesAndObjectsThatPointToThemselves) {
  struct alignas(64) Node {
    Node* other = nullptr;
    std::string name = "short";
    std::list<int> items{1, 2, 3};
    ~Node() { ++finalized_count; }
  };
  make_weak_batch([] {
    Node* node = gcm::make<Node>();
    node->other = gcm::make<Node>();
    return node->other->other = node;
  });
  collect_and_finalize();
  EXPECT_GE(finalized_count, 2 * kMinCollectedCount);
  EXPECT_EQ(gcm_get_stats().why_not_reclaiming, nullptr);
}

TEST_F(Finalizer, IsNotRegisteredForTypeThatNeedsNone) {
  const auto batch = make_weak_batch([] { return gcm::make<MemoryOwner>(); });
  EXPECT_GE(collect_and_count_cleared(batch), kMinCollectedCount);
  gcm_run_finalizers();
  EXPECT_EQ(MemoryOwner::destroyed_count, 0U);
}

TEST_F(Finalizer, OrderedOneRunsBeforeThoseOfItsReferents) {
  make_weak_batch([] {
    auto** parent = static_cast<void**>(allocate_small_block());
    parent[0] = allocate_finalizable([](void* child, void*) {
      EXPECT_EQ(*static_cast<int*>(child), 1);
      ++finalized_count;
    });
    parent[1] = parent;
    gcm_finalizer ordered{[](void* block, void*) { **static_cast<int**>(block) = 1; }, nullptr, 1};
    EXPECT_EQ(gcm_exchange_finalizer(parent, &ordered), 0);
    return parent;
  });
  collect_and_finalize();
  collect_and_finalize();
  EXPECT_GE(finalized_count, kMinCollectedCount);
}

TEST_F(Finalizer, MayResurrectItsBlockAndIsNotRunAgain) {
  static void* resurrected = nullptr;
  const auto batch = make_weak_batch([] {
    return allocate_finalizable([](void* block, void*) {
      *static_cast<void**>(block) = std::exchange(resurrected, block);
      ++finalized_count;
    });
  });
  collect_and_finalize();
  leak_bytes(16 << 20);
  collect_and_finalize();
  std::size_t length = 0;
  for (void* at = resurrected; at != nullptr; at = *static_cast<void**>(at)) ++length;
  EXPECT_GE(length, kMinCollectedCount);
  EXPECT_GE(count_cleared(batch), length);
  resurrected = nullptr;
  collect_and_finalize();
  EXPECT_LE(finalized_count, kBatchSize);
}

TEST_F(Finalizer, IsCancelledByFreeOrNullFunction) {
  const auto fail = [](void*, void*) { ADD_FAILURE(); };
  const auto batch = make_weak_batch([&] {
    std::free(allocate_finalizable(fail));
    void* block = allocate_finalizable(fail);
    gcm_finalizer none{};
    EXPECT_EQ(gcm_exchange_finalizer(block, &none), 0);
    EXPECT_EQ(none.function, +fail);
    return block;
  });
  EXPECT_GE(collect_and_count_cleared(batch), kMinCollectedCount);
  EXPECT_EQ(gcm_run_finalizers(), 0U);
  EXPECT_FAILS(gcm_set_finalizer(&finalized_count, count_finalizer_call, nullptr), EINVAL);
}

TEST_F(Finalizer, MayAllocateCollectAndFreeItsBlock) {
  make_weak_batch([] {
    return allocate_finalizable([](void* block, void*) {
      leak_bytes(4096);
      if (finalized_count++ % 200 == 0) {
        EXPECT_EQ(gcm_collect(), 0);
      }
      EXPECT_EQ(gcm_run_finalizers(), 0U);
      std::free(block);
    });
  });
  collect_and_finalize();
  EXPECT_GE(finalized_count, kMinCollectedCount);
}

bool finalizes_in_background() {
  finalized_count = 0;
  make_weak_batch([] { return allocate_finalizable(count_finalizer_call); });
  gcm_collect();
  for (int waits = 0; finalized_count < kMinCollectedCount && waits < 2000; ++waits) usleep(10'000);
  return finalized_count >= kMinCollectedCount;
}

TEST_F(Finalizer, RunsOnThreadOfItsOwnAlsoAfterFork) {
  gcm_use_finalizer_thread(1);
  EXPECT_TRUE(finalizes_in_background());
  const pid_t child = fork();
  if (child == 0) _exit(finalizes_in_background() ? 0 : 1);
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
}

TEST_F(Finalizer, RunsWithinIdleTime) {
  make_weak_batch([] { return allocate_finalizable(count_finalizer_call); });
  ASSERT_EQ(gcm_collect(), 0);
  gcm::idle(std::chrono::steady_clock::now() + std::chrono::seconds(20));
  EXPECT_GE(finalized_count, kMinCollectedCount);
}

TEST_F(Finalizer, ThatThrowsEndsProgramEvenWithinTry) {
  const auto run = [] {
    make_weak_batch([] { return allocate_finalizable([](void*, void*) { throw 1; }); });
    try {
      collect_and_finalize();
    } catch (int) {
      _exit(0);
    }
  };
  EXPECT_DEATH(run(), "terminate called");
}

TEST_F(Finalizer, DoesNotRunAtExit) {
  const auto run = [] {
    make_weak_batch([] { return allocate_finalizable([](void*, void*) { _exit(1); }); });
    gcm_collect();
    std::exit(0);
  };
  EXPECT_EXIT(run(), testing::ExitedWithCode(0), "");
}

}  // namespace

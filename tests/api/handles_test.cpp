#include <gcmalloc.h>

#include <array>
#include <atomic>
#include <chrono>
#include <unordered_set>

#include "support.hpp"

namespace {

struct Record {
  std::uint64_t id;
  gcm::handle<Record> next;
  std::array<std::uint64_t, 20> payload;
};

constexpr std::size_t kRecordCount = 200'000;
constexpr std::size_t kSurvivorCount = kRecordCount / 100;

gcm::handle<Record> make_record(std::uint64_t id) {
  const auto record = gcm::handle<Record>::make();
  record->id = id;
  record->payload.fill(~id);
  return record;
}

bool is_intact(const Record& record, std::uint64_t id) {
  return record.id == id && std::ranges::count(record.payload, ~id) == std::ssize(record.payload);
}

// One record in a hundred is left, so each span holds a few.
class Handles : public testing::Test {
 protected:
  void make_sparse(bool frees) {
    run_on_new_thread([&] {
      std::vector<gcm::handle<Record>> all;
      {
        const gcm::no_collection no_collection;
        for (std::size_t index = 0; index < kRecordCount; ++index)
          all.push_back(make_record(index / 100));
        for (std::size_t index = 0; index < kRecordCount; ++index) {
          if (index % 100 == 0) {
            survivors_.push_back(all[index]);
            original_addresses_.emplace_back(all[index].get());
          } else if (frees) {
            all[index].free();
          }
          all[index] = {};
        }
      }
    });
  }

  [[nodiscard]] std::size_t count_moved() const {
    std::size_t moved = 0;
    run_on_new_thread([&] {
      for (std::size_t id = 0; id < kSurvivorCount; ++id) {
        EXPECT_TRUE(is_intact(*survivors_[id], id)) << id;
        moved += survivors_[id].get() != original_addresses_[id].decode() ? 1 : 0;
      }
    });
    return moved;
  }

  std::vector<gcm::handle<Record>> survivors_;
  std::vector<HiddenPointer> original_addresses_;
};

TEST_F(Handles, CompactsSpansThatAreSparseAfterFree) {
  make_sparse(true);
  const std::uint64_t before = gcm_get_stats().moved_bytes;
  ASSERT_EQ(gcm_compact(), 0);
  EXPECT_GT(count_moved(), kSurvivorCount * 9 / 10);
  EXPECT_GT(gcm_get_stats().moved_bytes, before);
}

TEST_F(Handles, CompactsSpansThatAreSparseAfterCollect) {
  make_sparse(false);
  ASSERT_EQ(gcm_compact(), 0);
  EXPECT_GT(count_moved(), kSurvivorCount * 9 / 10);
}

TEST_F(Handles, IdleProgramIsCompactedInBackground) {
  const std::uint64_t before = gcm_get_stats().moved_bytes;
  make_sparse(true);
  // The test timeout bounds this loop.
  while (gcm_get_stats().moved_bytes - before < kSurvivorCount / 2 * sizeof(Record)) {
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
  }
  EXPECT_GT(count_moved(), 0U);
}

TEST_F(Handles, ABlockStaysWhileAPointerLeadsIntoIt) {
  make_sparse(true);
  std::vector<const std::uint64_t*> inside(kSurvivorCount);
  run_on_new_thread([&] {
    for (std::size_t id = 0; id < kSurvivorCount; id += 2)
      inside[id] = survivors_[id]->payload.end();
  });
  ASSERT_EQ(gcm_compact(), 0);
  EXPECT_GT(count_moved(), kSurvivorCount * 4 / 10);
  for (std::size_t id = 0; id < kSurvivorCount; id += 2) {
    ASSERT_EQ(inside[id], survivors_[id]->payload.end()) << id;
  }
}

TEST_F(Handles, ABlockStaysWhileItIsPinnedOrWeaklyReferenced) {
  make_sparse(true);
  WeakBatch weak(kSurvivorCount);
  run_on_new_thread([&] {
    for (std::size_t id = 0; id < kSurvivorCount; ++id) {
      if (id < kSurvivorCount / 2) {
        weak[id] = gcm_weak_make(survivors_[id].get());
      } else {
        ASSERT_EQ(gcm_pin(survivors_[id].get()), 0);
      }
    }
  });
  ASSERT_EQ(gcm_compact(), 0);
  EXPECT_EQ(count_moved(), 0U);
  EXPECT_EQ(gcm_weak_get(weak[7]), survivors_[7].get());
}

TEST_F(Handles, NoWriteIsLostWhileAnotherThreadCompacts) {
  make_sparse(true);
  std::atomic<bool> done = false;
  std::uint64_t rounds = 0;
  std::thread writer([&] {
    for (; !done; ++rounds) {
      for (const auto survivor : survivors_) ++survivor->id;
    }
  });
  EXPECT_EQ(gcm_compact(), 0);
  done = true;
  writer.join();
  for (const auto survivor : survivors_) survivor->id -= rounds;
  EXPECT_GT(count_moved(), kSurvivorCount / 2);
}

TEST_F(Handles, AMovedBlockKeepsWhatItsOwnHandlesLeadTo) {
  make_sparse(false);
  run_on_new_thread([&] {
    for (std::size_t id = 0; id < kSurvivorCount; ++id) survivors_[id]->next = make_record(~id);
  });
  ASSERT_EQ(gcm_compact(), 0);
  leak_bytes(32 << 20);
  ASSERT_EQ(gcm_collect(), 0);
  for (std::size_t id = 0; id < kSurvivorCount; ++id)
    ASSERT_TRUE(is_intact(*survivors_[id]->next, ~id));
}

TEST(Handle, IsCollectedWithItsBlock) {
  const auto make = [] { return gcm_handle_malloc(100, GCM_SCANNED); };
  EXPECT_GE(collect_and_count_cleared(make_weak_batch(make)), kMinCollectedCount);
  EXPECT_GE(collect_and_count_cleared(make_weak_batch([&] { return gcm_handle_get(make()); })),
            kMinCollectedCount);
}

TEST(Handle, ToAPointerFreeBlockKeepsNothingThatItHolds) {
  std::vector<gcm_handle> handles;
  const auto batch = make_weak_batch([&] {
    handles.push_back(gcm_handle_malloc(sizeof(void*), GCM_POINTER_FREE));
    return *static_cast<void**>(gcm_handle_get(handles.back())) = allocate_small_block();
  });
  EXPECT_GE(collect_and_count_cleared(batch), kMinCollectedCount);
  keep_alive(handles.data());
}

TEST(Handle, HoldsABlockOfAnySize) {
  std::vector<std::pair<gcm_handle, std::size_t>> blocks;
  run_on_new_thread([&] {
    for (const std::size_t size : {0, 1, 24, 25, 4096, 262'136, 262'137, 262'144, 5'000'000}) {
      gcm_handle handle = gcm_handle_malloc(size, GCM_SCANNED);
      ASSERT_GE(gcm_size(gcm_handle_get(handle)), size);
      std::memset(gcm_handle_get(handle), 7, gcm_size(gcm_handle_get(handle)));
      blocks.emplace_back(handle, size);
    }
  });
  ASSERT_EQ(gcm_compact(), 0);
  leak_bytes(32 << 20);
  for (const auto& [handle, size] : blocks) {
    const auto* bytes = static_cast<const char*>(gcm_handle_get(handle));
    EXPECT_EQ(std::count(bytes, bytes + size, 7), static_cast<std::ptrdiff_t>(size));
    gcm_handle_free(handle);
  }
}

TEST(Handle, ComparesWithNullAndIsHashable) {
  gcm::handle<Record> record = nullptr;
  EXPECT_TRUE(record == nullptr && nullptr == record);
  record = make_record(1);
  EXPECT_TRUE(record != nullptr);
  const std::unordered_set<gcm::handle<Record>> records{record, record, make_record(2)};
  EXPECT_EQ(records.size(), 2U);
  EXPECT_TRUE(records.contains(record));
}

TEST(Handle, MisuseHasADefinedResult) {
  EXPECT_EQ(gcm_handle_malloc(8, GCM_UNCOLLECTABLE), nullptr);
  EXPECT_EQ(errno, EINVAL);
  EXPECT_EQ(gcm_handle_malloc(SIZE_MAX, GCM_SCANNED), nullptr);
  EXPECT_EQ(errno, ENOMEM);
  EXPECT_EQ(gcm_handle_get(nullptr), nullptr);
  gcm_handle_free(nullptr);

  gcm_handle handle = gcm_handle_malloc(8, GCM_SCANNED);
  EXPECT_DEATH(gcm_handle_free(static_cast<gcm_handle>(allocate_small_block())), "not a handle");
  EXPECT_DEATH(keep_alive(std::realloc(gcm_handle_get(handle), 100)), "cannot be resized");
  EXPECT_DEATH((gcm_handle_free(handle), gcm_handle_free(handle)), "already free");
}

}  // namespace

#include <gtest/gtest.h>
#include <sys/mman.h>

#include <algorithm>
#include <atomic>
#include <random>
#include <thread>
#include <vector>

#include "test_heap.hpp"

namespace gcm::test {
namespace {

class HeapTest : public testing::Test, protected TestHeap {
 protected:
  std::vector<char*> allocate_many(std::size_t count, std::size_t size) {
    std::vector<char*> blocks(count);
    for (char*& block : blocks)
      block = static_cast<char*>(std::memset(allocator_.allocate(size), 1, size));
    allocator_.flush();
    return blocks;
  }

  void sweep(Sweeper::Scope scope = Sweeper::Scope::kAllSpans) {
    heap.sweeper().begin(scope);
    heap.sweeper().unblock();
    heap.sweeper().finish();
  }

  bool survives(const void* block) const { return is_allocated(address_of(block)); }

  TestAllocator allocator_{*this};
};
using SweeperTest = HeapTest;

TEST_F(HeapTest, APointerOnePastTheEndNamesItsOwnBlock) {
  for (std::size_t size = 0; size < 2 * kMiB; size += 1 + (size / 16)) {
    for (const std::size_t request : {size, std::bit_floor(size)}) {
      char* block = allocator_.allocate<char>(request);
      ASSERT_EQ(block_of(block + request).range.begin, address_of(block)) << request;
      allocator_.free(block);
    }
  }
}

TEST_F(HeapTest, AFreedBlockIsTheNextToBeAllocated) {
  void* block = allocator_.allocate(100);
  allocator_.free(block);
  EXPECT_EQ(allocator_.allocate(100), block);
}

TEST_F(HeapTest, TheFastPathRefusesForeignInteriorAndFreedPointers) {
  char* block = allocator_.allocate<char>(100);
  std::uint64_t foreign = 0;
  EXPECT_FALSE(allocator_.cache().try_free(bounds, &foreign));
  EXPECT_FALSE(allocator_.cache().try_free(bounds, block + 16));
  EXPECT_TRUE(allocator_.cache().try_free(bounds, block));
  EXPECT_FALSE(allocator_.cache().try_free(bounds, block));
}

TEST_F(HeapTest, EmptySpansGoBackToThePool) {
  for (char* block : allocate_many(10'000, 200)) allocator_.free(block);
  allocator_.flush();
  EXPECT_EQ(heap.pages().used_bytes(), 0U);
}

TEST_F(HeapTest, ALargeBlockGrowsInPlaceOnlyIntoFreePages) {
  void* block = allocator_.allocate(kMiB);
  EXPECT_TRUE(heap.large_objects().resize(block_of(block), 9 * kMiB));
  allocator_.allocate(kMiB);
  EXPECT_FALSE(heap.large_objects().resize(block_of(block), 10 * kMiB));
  EXPECT_EQ(block_of(block).range.size(), (9 * kMiB) + kPageSize);
}

TEST_F(HeapTest, PurgesTheInsideOfSparseSpans) {
  const auto blocks = allocate_many(256, 252);
  for (char* block : std::span(blocks).subspan(1)) allocator_.free(block);
  allocator_.flush();
  heap.scavenger().purge_all();
  std::array<unsigned char, kPageSize / kSystemPageSize> resident{};
  ASSERT_EQ(mincore(blocks[0], kPageSize, resident.data()), 0);
  EXPECT_EQ(std::ranges::count(resident, 1), 1);
  EXPECT_EQ(blocks[0][251], 1);
}

TEST_F(HeapTest, KeepsHugePagesFromRefillingSparseSpans) {
  const auto blocks = allocate_many(8 * kMiB / 256, 252);
  const Address last = address_of(blocks.back());
  for (char* block : blocks) {
    if (address_of(block) % kPageSize != 0) allocator_.free(block);
  }
  allocator_.flush();
  EXPECT_FALSE(forbids_huge_pages(last));
  heap.scavenger().purge_all();
  EXPECT_TRUE(forbids_huge_pages(last));
}

TEST_F(HeapTest, ThreadsThatExchangeBlocksNeverShareOne) {
  std::array<std::atomic<std::size_t*>, 512> slots{};
  const auto exchange_blocks = [&](unsigned seed) {
    TestAllocator own(*this);
    std::mt19937 random(seed);
    for (int step = 0; step < 20'000; ++step) {
      const std::size_t slot = random() % slots.size();
      auto* own_block = own.allocate<std::size_t>(step % 500 == 0 ? kMiB : 16 + (random() % 3000));
      own_block[1] = slot;
      if (std::size_t* other_block = slots[slot].exchange(own_block)) {
        ASSERT_EQ(other_block[1], slot);
        own.free(other_block);
      }
    }
  };
  const std::jthread threads[] = {std::jthread(exchange_blocks, 1),
                                  std::jthread(exchange_blocks, 2),
                                  std::jthread(exchange_blocks, 3)};
}

TEST_F(SweeperTest, ReclaimsExactlyTheUnmarkedBlocks) {
  for (const std::size_t size : {std::size_t{8}, std::size_t{1000}, 40 * kKiB, 300 * kKiB}) {
    const auto blocks = allocate_many(100, size);
    for (std::size_t index = 0; index < blocks.size(); index += 3) mark(blocks[index]);
    sweep();
    for (std::size_t index = 0; index < blocks.size(); ++index)
      ASSERT_EQ(survives(blocks[index]), index % 3 == 0);
  }
}

TEST_F(SweeperTest, KeepsBlocksAllocatedWhileItIsBlocked) {
  const char* lost = allocate_many(1, 64)[0];
  heap.sweeper().begin(Sweeper::Scope::kAllSpans);
  const char* black = allocate_many(1, 64)[0];
  ASSERT_EQ(block_of(black).entry.span, block_of(lost).entry.span);
  EXPECT_FALSE(heap.sweeper().sweep_some());
  EXPECT_TRUE(survives(lost));
  heap.sweeper().unblock();
  heap.sweeper().finish();
  EXPECT_TRUE(survives(black));
  EXPECT_FALSE(survives(lost));
}

TEST_F(SweeperTest, LeavesTheSpansOfACancelledSweepToTheNextMinorOne) {
  const char* lost = allocate_many(1, 64)[0];
  heap.sweeper().begin(Sweeper::Scope::kAllSpans);
  heap.sweeper().cancel();
  heap.sweeper().finish();
  EXPECT_TRUE(survives(lost));
  sweep(Sweeper::Scope::kYoungSpans);
  EXPECT_FALSE(survives(lost));
}

TEST_F(HeapTest, EveryBlockRecordsItsSite) {
  for (const std::size_t size :
       {std::size_t{1}, std::size_t{12}, std::size_t{13}, 256 * kKiB - 4, kMiB}) {
    allocator_.set_site(0x5555'1234'5678 + size);
    const void* block = std::memset(allocator_.allocate(size), 0xff, size);
    EXPECT_EQ(heap.page_map().get_site_tag(block_of(block)), 0x1234'5678 + size);
  }
}

TEST_F(HeapTest, TheFastPathRefusesAPurgedBlock) {
  const auto blocks = allocate_many(256, 252);
  for (char* block : std::span(blocks).subspan(1)) allocator_.free(block);
  allocator_.flush();
  heap.scavenger().purge_all();
  EXPECT_FALSE(allocator_.cache().try_free(bounds, blocks[100]));
}

TEST_F(SweeperTest, TakesLargeBlocksFirst) {
  const char* small = allocate_many(1, 64)[0];
  const char* large = allocate_many(1, kMiB)[0];
  heap.sweeper().begin(Sweeper::Scope::kAllSpans);
  heap.sweeper().unblock();
  ASSERT_TRUE(heap.sweeper().sweep_some());
  EXPECT_FALSE(survives(large));
  EXPECT_TRUE(survives(small));
}

TEST_F(HeapTest, FillsDenseSpansBeforeSparseOnes) {
  const std::size_t per_span = kSizeClasses[class_for(1000)].blocks;
  const std::vector<char*> blocks = allocate_many(2 * per_span, 1000);
  const PageIndex sparse = block_of(blocks.front()).entry.span;
  for (char* block : std::span(blocks).subspan(1, per_span - 1)) allocator_.free(block);
  allocator_.flush();
  for (char* block : std::span(blocks).last(per_span / 2)) allocator_.free(block);
  allocator_.flush();
  for (const char* block : allocate_many(per_span / 4, 1000)) {
    ASSERT_NE(block_of(block).entry.span, sparse);
  }
}

TEST_F(HeapTest, APauseFlushesAllButOneBlockOfABin) {
  for (char* block : allocate_many(40, 1000)) allocator_.free(block);
  const CacheBin& bin = allocator_.cache().bins[bin_of(class_for(1000), BlockKind::kScanned)];
  const std::vector<void*> cached(bin.bottom, bin.top);
  ASSERT_GT(cached.size(), 1U);
  EXPECT_TRUE(heap.caches().flush_suspended_caches());
  EXPECT_EQ(std::ranges::count_if(cached, [this](void* block) { return survives(block); }), 1);

  std::vector<char*> reused = allocate_many(1000, 1000);
  std::ranges::sort(reused);
  EXPECT_EQ(std::ranges::adjacent_find(reused), reused.end());
}

TEST_F(SweeperTest, KeepsBlocksAllocatedAfterMarking) {
  allocate_many(10, 64);
  heap.sweeper().begin(Sweeper::Scope::kAllSpans);
  heap.sweeper().unblock();
  const char* small = allocate_many(1, 64)[0];
  const char* large = allocate_many(1, kMiB)[0];
  heap.sweeper().finish();
  EXPECT_TRUE(survives(small) && survives(large));
}

TEST_F(SweeperTest, NeverTakesUncollectableBlocks) {
  const void* small = allocator_.allocate(64, BlockKind::kUncollectable);
  const void* large = allocator_.allocate(kMiB, BlockKind::kUncollectable);
  sweep();
  EXPECT_TRUE(survives(small) && survives(large));
}

TEST_F(SweeperTest, ReclaimedMemoryIsZeroWhenReused) {
  for (const std::size_t size : {std::size_t{500}, kMiB}) {
    const char* reclaimed = allocate_many(1, size)[0];
    sweep();
    const char* reused = allocator_.allocate<char>(size);
    allocator_.flush();
    ASSERT_EQ(reused, reclaimed);
    EXPECT_EQ(std::count(reused, reused + size, 0), size);
    mark(reused);
  }
}

}  // namespace
}  // namespace gcm::test

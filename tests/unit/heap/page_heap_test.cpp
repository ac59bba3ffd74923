#include "heap/page_heap.hpp"

#include <gtest/gtest.h>
#include <sys/mman.h>

#include <random>
#include <vector>

#include "test_heap.hpp"

namespace gcm {
namespace {

using test::forbids_huge_pages;

bool is_resident(Address page) {
  unsigned char state = 0;
  return mincore(pointer_to(page), kSystemPageSize, &state) == 0 && (state & 1) != 0;
}

class PageHeapTest : public testing::Test {
 protected:
  PageHeap::Allocation allocate(std::size_t count, std::size_t alignment = 1) {
    return pages_.allocate(count, alignment, true).value();
  }

  std::size_t purge(bool everything) {
    const std::size_t bytes = pages_.purge(everything);
    pages_.update_huge_page_advice();
    return bytes;
  }

  HeapBounds bounds_;
  PageMap page_map_{bounds_};
  os::Userfaultfd userfaultfd_;
  PageHeap pages_{page_map_, userfaultfd_};
};

TEST_F(PageHeapTest, RunsAreAlignedAndNeverOverlap) {
  std::mt19937 random(2);
  std::vector<PageRun> held;
  for (int step = 0; step < 4000; ++step) {
    if (held.size() > 100) {
      std::swap(held[random() % held.size()], held.back());
      pages_.release(held.back(), Contents::kFreedData);
      held.pop_back();
    }
    const std::size_t alignment = std::size_t{1} << (random() % 8 == 0 ? random() % 7 : 0);
    const PageRun run = allocate(1 + (random() % 40), alignment).run;
    ASSERT_EQ(page_map_.address_of(run.first) % (alignment * kPageSize), 0U);
    for (const PageRun other : held)
      ASSERT_FALSE(page_map_.range_of(run).overlaps(page_map_.range_of(other)));
    held.push_back(run);
  }
  EXPECT_LT(page_map_.page_count(), 4 * 100 * 20U) << "released pages are not reused";
}

TEST_F(PageHeapTest, NeighboursJoinIntoOneRun) {
  const PageRun first = allocate(3).run;
  const PageRun second = allocate(2).run;
  allocate(1);
  pages_.release(second, Contents::kFreedData);
  EXPECT_FALSE(pages_.allocate(5, 1, false));
  pages_.release(first, Contents::kReclaimedData);
  const auto joined = allocate(5);
  EXPECT_EQ(joined.run.first, first.first);
  EXPECT_EQ(joined.contents, Contents::kReclaimedData);
}

TEST_F(PageHeapTest, PurgesOnlyWhatStayedPooledForAnEpoch) {
  const PageRun run = allocate(4).run;
  char* memory = pointer_to<char>(page_map_.address_of(run.first));
  *memory = 1;
  pages_.release(run, Contents::kFreedData);
  EXPECT_EQ(purge(false), 0U);
  EXPECT_EQ(purge(false), run.bytes());
  EXPECT_EQ(allocate(4).contents, Contents::kZero);
  EXPECT_EQ(*memory, 0);
}

// khugepaged fills the holes in any range that may have huge pages, within minutes.
TEST_F(PageHeapTest, ForbidsHugePagesOnlyWhereTheyWouldFillHoles) {
  allocate(63);
  const PageRun kept = allocate(1).run;
  const PageRun beside = allocate(63).run;
  const Address start = page_map_.address_of(kept.first);
  EXPECT_FALSE(forbids_huge_pages(start));
  pages_.release(beside, Contents::kFreedData);
  purge(true);
  EXPECT_TRUE(forbids_huge_pages(start));
  pages_.release(kept, Contents::kFreedData);
  purge(true);
  EXPECT_FALSE(forbids_huge_pages(start));
}

TEST_F(PageHeapTest, PrefaultsAheadOfGrowthAndPurgesThatToo) {
  pages_.release(allocate(1000).run, Contents::kFreedData);
  purge(true);
  EXPECT_FALSE(pages_.claim_growth());
  PageRun last;
  while (!pages_.claim_growth()) last = allocate(1).run;
  const Address ahead = align_up(page_map_.address_of(last.end()), kHugePageSize);
  pages_.prefault_ahead();
  EXPECT_TRUE(is_resident(ahead));
  EXPECT_EQ(pages_.pooled_bytes(), 0U);
  purge(true);
  EXPECT_FALSE(is_resident(ahead));
}

TEST_F(PageHeapTest, RefusesMoreThanTheHeapCanHold) {
  EXPECT_FALSE(pages_.allocate(kMaxHeapSize / kPageSize, 1, true));
}

}  // namespace
}  // namespace gcm

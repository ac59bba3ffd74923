#include "roots/roots.hpp"

#include <gtest/gtest.h>
#include <sys/mman.h>

#include <algorithm>
#include <mutex>
#include <thread>
#include <vector>

#include "../test_heap.hpp"
#include "platform/linux/owned_ranges.hpp"

namespace gcm {
namespace {

struct KernelRootsFixture {
  [[nodiscard]] std::vector<Address> get_roots() {
    roots.drop_delivered();
    std::vector<Address> found;
    roots.for_each([&found](Address root) { found.push_back(root); });
    std::ranges::sort(found);
    return found;
  }

  test::TestHeap owner;
  test::TestAllocator allocator{owner};
  KernelRoots roots{owner.heap};
  const Address first = address_of(allocator.allocate(kMiB));
  const Address second = address_of(allocator.allocate(kMiB));
};

// With EPOLLONESHOT, another thread can get the event and re-arm before the first call returns.
TEST(KernelRoots, KeepsTheDataOfConcurrentRegistrations) {
  KernelRootsFixture fixture;
  KernelRoots& roots = fixture.roots;
  const std::uint64_t slow_call = roots.begin_registration();
  roots.note_registration(3, 4, fixture.second, roots.begin_registration());
  roots.note_registration(3, 4, fixture.first, slow_call);
  EXPECT_EQ(fixture.get_roots(), (std::vector{fixture.first, fixture.second}));
  roots.note_registration(3, 4, fixture.first, roots.begin_registration());
  EXPECT_EQ(fixture.get_roots(), std::vector{fixture.first});
  roots.note_registration(3, 4, 0, roots.begin_registration());
  EXPECT_TRUE(fixture.get_roots().empty());
}

TEST(KernelRoots, RecordsForAHandlerThatInterruptedALockHolder) {
  KernelRootsFixture fixture;
  {
    const MutexLock locked(fixture.roots.lock());
    fixture.roots.note_message(-1, Range::sized(address_of(&fixture.first), sizeof(Address)));
    fixture.roots.note_registration(3, 4, fixture.second, fixture.roots.begin_registration());
  }
  EXPECT_EQ(fixture.get_roots(), (std::vector{fixture.first, fixture.second}));
  fixture.allocator.free(pointer_to(fixture.first));
  EXPECT_EQ(fixture.get_roots(), std::vector{fixture.second});
}

TEST(KernelRoots, AbortsCyclesOnceAPointerWasLost) {
  KernelRootsFixture fixture;
  const SuspendDeferralScope deferred;
  for (std::size_t offset = 0; offset < 1024; ++offset)
    fixture.roots.note_value(fixture.first + offset);
  EXPECT_TRUE(fixture.roots.check_is_complete());
  fixture.roots.note_value(fixture.second);
  EXPECT_EQ(fixture.roots.check_is_complete().error().code, AbortCode::kKernelRootsOverflow);
}

std::size_t count_pointers(const RequestTable& table) {
  std::size_t count = 0;
  table.for_each_pointer([&count](Address) { ++count; });
  return count;
}

TEST(RequestTable, KeepsPointersUntilEveryRequestWithTheirTagCompletes) {
  RequestTable table;
  table.add_request(0, std::array{Address{100}});
  table.add_request(0, {});
  table.complete_request(0);
  EXPECT_EQ(count_pointers(table), 1U);
  table.complete_request(0);
  EXPECT_EQ(count_pointers(table), 0U);
}

TEST(RequestTable, KeepsUnmatchedPointersUntilTheyAreFreed) {
  RequestTable table;
  table.add_request(7, std::array{Address{100}});
  table.stop_matching();
  table.complete_request(7);
  EXPECT_EQ(count_pointers(table), 1U);
  table.remove_pointers_if([](Address) { return true; });
  EXPECT_EQ(count_pointers(table), 0U);
}

TEST(RangeSet, AddingAndRemovingSplitsMembers) {
  RangeSet set;
  set.add({10, 50});
  set.add({60, 70});
  set.remove({20, 30});
  set.add({45, 65});
  EXPECT_TRUE(
      std::ranges::equal(set.all(), std::vector<Range>{{10, 20}, {30, 45}, {45, 65}, {65, 70}}));
  EXPECT_TRUE(set.contains({30, 70}));
  EXPECT_FALSE(set.overlaps({20, 30}));
}

TEST(OwnedRanges, FollowMappingAndUnmapping) {
  const Range zone = os::choose_zone();
  const auto get_pages = [&zone](std::size_t first, std::size_t count) {
    return Range::sized(zone.begin + (first * kSystemPageSize), count * kSystemPageSize);
  };
  const auto get_owned = [&zone] {
    RangeSet owned;
    os::for_each_owned_range([&](Range range) { owned.add(range.clipped_to(zone)); });
    return std::vector(owned.all().begin(), owned.all().end());
  };
  ASSERT_TRUE(os::map_at(get_pages(0, 2)) && os::map_at(get_pages(2, 3)));
  EXPECT_EQ(os::map_at(get_pages(4, 2)).error(), EEXIST);
  ASSERT_TRUE(os::unmap(get_pages(1, 2)));
  EXPECT_EQ(get_owned(), (std::vector{get_pages(0, 1), get_pages(3, 2)}));
  ASSERT_TRUE(os::unmap(get_pages(0, 5)));
  EXPECT_TRUE(get_owned().empty());
}

std::size_t count_root_bytes(const os::Mapping& mapping) {
  SharedMappings shared;
  std::size_t bytes = 0;
  EXPECT_TRUE(
      shared.enumerate_pages(mapping, [&bytes](Range pages, auto) { bytes += pages.size(); }));
  return bytes;
}

TEST(SharedMappings, SkipsDevices) {
  const auto count_bytes_of = [](std::string_view name) {
    return count_root_bytes({.range = Range::sized(kGiB, kSystemPageSize),
                             .readable = true,
                             .writable = true,
                             .shared = true,
                             .name = name});
  };
  EXPECT_EQ(count_bytes_of("/dev/null"), 0U);
  EXPECT_EQ(count_bytes_of("/sys/devices/pci0000:00/0000:00:02.0/resource0"), 0U);
  EXPECT_EQ(count_bytes_of("anon_inode:[vfio-device]"), 0U);
  EXPECT_EQ(count_bytes_of("/dev/hugepages/segment (deleted)"), kSystemPageSize);
}

// mincore reports only those of its pages that are in this process's page table.
TEST(SharedMappings, ReadsHugetlbWhole) {
  EXPECT_EQ(count_root_bytes({.range = Range::sized(kGiB, kGiB),
                              .readable = true,
                              .writable = true,
                              .shared = true,
                              .page_size = kHugePageSize,
                              .name = "/anon_hugepage (deleted)"}),
            kGiB);
}

TEST(RootRanges, ParallelReadersSeeEveryWordWhole) {
  constexpr std::size_t kSize = 2 * kMiB;
  os::ThreadList threads;
  os::ProcessMemory memory;
  ASSERT_TRUE(threads.open());
  memory.open(threads);
  std::vector<unsigned char> source(kSize);
  for (std::size_t index = 0; index < kSize; ++index) source[index] = index % 251;
  const Address base = address_of(source.data());

  RootRanges ranges(memory);
  std::vector<bool> is_expected(kSize);
  for (std::size_t offset = 0, size = 40; offset + size <= kSize;
       offset += size + 24, size += size / 4) {
    ranges.add(Range::sized(base + offset, size), RootRanges::Access::kMemory);
    std::fill_n(is_expected.begin() + offset, size - kCopyOverlap + 1, true);
  }

  std::mutex lock;
  std::vector<bool> is_seen(kSize);
  const auto read = [&] {
    EXPECT_TRUE(ranges.read_remaining([&](Range copy, Address origin) {
      const std::lock_guard locked(lock);
      EXPECT_EQ(std::memcmp(pointer_to(copy.begin), pointer_to(origin), copy.size()), 0);
      if (copy.size() >= kCopyOverlap)
        std::fill_n(is_seen.begin() + (origin - base), copy.size() - kCopyOverlap + 1, true);
    }));
  };
  std::thread other(read);
  read();
  other.join();
  EXPECT_FALSE(ranges.has_unread());
  EXPECT_TRUE(is_seen == is_expected);
}

}  // namespace
}  // namespace gcm

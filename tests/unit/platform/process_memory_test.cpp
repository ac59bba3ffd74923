#include "platform/linux/process_memory.hpp"

#include <gtest/gtest.h>
#include <sys/mman.h>

#include <vector>

#include "platform/linux/mapping_list.hpp"
#include "platform/linux/userfaultfd.hpp"

namespace gcm::os {
namespace {

class ProcessMemoryTest : public testing::Test {
 protected:
  void SetUp() override {
    ASSERT_TRUE(threads_.open());
    memory_.open(threads_);
  }
  void TearDown() override { munmap(pointer_to(range_.begin), range_.size()); }

  [[nodiscard]] Range get_page(std::size_t index) const {
    return Range::sized(range_.begin + (index * kSystemPageSize), kSystemPageSize);
  }
  void write_to(std::size_t index) const { *pointer_to<volatile char>(get_page(index).begin) = 7; }

  [[nodiscard]] std::vector<Range> list_dirty(bool write_protect) const {
    std::vector<Range> found;
    EXPECT_TRUE(memory_.for_each_dirty(range_, Backing::kAnonymous, write_protect,
                                       [&](Range pages) { found.push_back(pages); }));
    return found;
  }

  static constexpr std::size_t kSize = 64 * kSystemPageSize;
  const Range range_ = Range::sized(
      address_of(mmap(nullptr, kSize, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)),
      kSize);
  ThreadList threads_;
  ProcessMemory memory_;
};

TEST_F(ProcessMemoryTest, ListsOnlyTouchedPages) {
  write_to(3);
  write_to(40);
  std::vector<Range> found;
  ASSERT_TRUE(memory_.for_each_touched(range_, Backing::kAnonymous,
                                       [&](Range pages) { found.push_back(pages); }));
  EXPECT_EQ(found, (std::vector{get_page(3), get_page(40)}));
}

TEST_F(ProcessMemoryTest, ReadsProtectedPagesAndSurvivesUnmappedOnes) {
  write_to(0);
  ASSERT_EQ(mprotect(pointer_to(get_page(0).begin), kSystemPageSize, PROT_NONE), 0);
  ASSERT_EQ(munmap(pointer_to(get_page(1).begin), kSystemPageSize), 0);
  std::vector<char> copy(2 * kSystemPageSize);
  EXPECT_EQ(memory_.read({get_page(0).begin, get_page(1).end}, copy.data()), kSystemPageSize);
  EXPECT_EQ(copy[0], 7);
  EXPECT_EQ(memory_.read(get_page(1), copy.data()).error(), ProcessMemory::ReadError::kNoData);
}

TEST_F(ProcessMemoryTest, APageIsDirtyUnlessProtectedAndUnwritten) {
  Userfaultfd userfaultfd;
  if (!memory_.can_report_writes() || userfaultfd.open() != nullptr)
    GTEST_SKIP() << "no tracking here";
  ASSERT_TRUE(userfaultfd.register_range(range_));
  write_to(1);
  write_to(5);
  write_to(9);
  EXPECT_EQ(list_dirty(true), (std::vector{get_page(1), get_page(5), get_page(9)}));
  EXPECT_TRUE(list_dirty(false).empty());
  write_to(5);
  userfaultfd.unprotect(get_page(9));
  EXPECT_EQ(list_dirty(false), (std::vector{get_page(5), get_page(9)}));
  userfaultfd.close();
  EXPECT_FALSE(memory_.for_each_dirty(range_, Backing::kAnonymous, false, [](Range) {}));
  std::size_t unprotected_bytes = 0;
  EXPECT_TRUE(memory_.for_each_unprotected(
      get_page(1), [&](Range pages) { unprotected_bytes += pages.size(); }));
  EXPECT_EQ(unprotected_bytes, kSystemPageSize);
}

TEST(Mapping, ParsesANameWithSpaces) {
  const auto mapping =
      Mapping::parse("7f00-7f80 r--s 00000000 08:01 1234       /tmp/a b (deleted)");
  EXPECT_EQ(mapping.range, (Range{0x7f00, 0x7f80}));
  EXPECT_TRUE(mapping.readable && mapping.shared && mapping.has_file);
  EXPECT_FALSE(mapping.writable || mapping.executable);
  EXPECT_EQ(mapping.name, "/tmp/a b (deleted)");
}

}  // namespace
}  // namespace gcm::os

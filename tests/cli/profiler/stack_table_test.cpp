#include "profiler/stack_table.hpp"

#include <gmock/gmock.h>

#include <array>
#include <thread>
#include <vector>

namespace gcm::leaks {
namespace {

TEST(StackTable, EqualStacksShareAnIdAndOthersDoNot) {
  StackTable table;
  const std::array<Address, 3> stack{1, 2, 3};
  EXPECT_EQ(table.intern(stack), StackId{0});
  EXPECT_EQ(table.intern(std::span{stack}.first(2)), StackId{1});
  EXPECT_EQ(table.intern({}), StackId{2});
  EXPECT_EQ(table.intern(stack), StackId{0});
  EXPECT_THAT(std::vector(std::from_range, table.get_stack(StackId{1}).returns),
              testing::ElementsAre(1, 2));
}

TEST(StackTable, ThreadsAgreeOnIdsWhileItGrows) {
  StackTable table;
  std::array<std::vector<StackId>, 4> ids;
  {
    std::vector<std::jthread> threads;
    threads.reserve(ids.size());
    for (auto& own : ids) {
      threads.emplace_back([&] {
        for (Address i = 0; i < 20'000; ++i) own.push_back(table.intern(std::array{i, 7 * i}));
      });
    }
  }
  EXPECT_THAT(ids, testing::Each(ids[0]));
  EXPECT_EQ(table.intern({}), StackId{20'000});
}

TEST(StackTable, AChildsStacksAreNotItsParents) {
  StackTable table;
  const std::array<Address, 1> stack{1};
  const StackId inherited = table.intern(stack);
  table.after_dlclose();
  EXPECT_EQ(table.intern(stack), inherited);
  table.after_fork_in_child();
  EXPECT_NE(table.get_stack(table.intern(stack)).origin, table.get_stack(inherited).origin);
}

}  // namespace
}  // namespace gcm::leaks

#include <gmock/gmock.h>

#include <array>
#include <random>
#include <vector>

#include "profiler/lost_blocks.hpp"
#include "profiler/reachability.hpp"

namespace gcm::leaks {
namespace {

using testing::_;
using testing::ElementsAre;
using testing::FieldsAre;

using Edges = std::vector<std::vector<BlockIndex>>;

constexpr AllocationCount count_blocks(std::uint64_t count) {
  return {.bytes = 16 * count, .blocks = count};
}

// Block i has 16 bytes, and the stack i % stack_count.
HeapGraph create_graph(const Edges& edges, std::size_t stack_count = SIZE_MAX) {
  HeapGraph graph{edges.size()};
  for (BlockIndex block = 0; block < edges.size(); ++block) {
    graph.add_block(block, static_cast<StackId>(block % stack_count), 16);
    for (const BlockIndex target : edges[block]) graph.add_edge(target);
  }
  return graph;
}

LeakReport classify(const HeapGraph& graph, const std::vector<BlockIndex>& root_targets = {}) {
  Reachability reachability{graph};
  for (const BlockIndex target : root_targets) {
    reachability.add_root({.address = 0x5000, .name = "pool"}, target);
  }
  reachability.trace();
  return {.lost = classify_lost(graph, reachability, std::greater<StackId>{}),
          .reachable = reachability.group_by_stack()};
}

constexpr BlockIndex kRandomBlockCount = 12;

Edges create_random_edges(std::mt19937& random) {
  Edges edges(kRandomBlockCount);
  for (unsigned count = random() % (3 * kRandomBlockCount); count > 0; --count) {
    const BlockIndex source = random() % kRandomBlockCount;
    const BlockIndex target = random() % kRandomBlockCount;
    if (source != target) edges[source].push_back(target);
  }
  return edges;
}

// The blocks that `pending` lead to, themselves included, without passing through `removed`.
std::uint32_t find_closure(const Edges& edges, std::vector<BlockIndex> pending,
                           std::uint32_t removed = 0) {
  std::uint32_t reached = 0;
  while (!pending.empty()) {
    const BlockIndex block = pending.back();
    pending.pop_back();
    if (((reached | removed) >> block & 1) != 0) continue;
    reached |= 1U << block;
    pending.append_range(edges[block]);
  }
  return reached;
}

TEST(Classifier, SeparatesReachableDirectAndIndirect) {
  const LeakReport report = classify(create_graph({{1}, {}, {}, {2, 1}}), {0});
  EXPECT_EQ(report.reachable.size(), 2U);
  const auto holds = ElementsAre(FieldsAre(StackId{2}, count_blocks(1), false));
  EXPECT_THAT(report.lost, ElementsAre(FieldsAre(StackId{3}, false, count_blocks(1), holds, 0, _)));
}

TEST(Classifier, IgnoresPointersToFreeBlocksAndKeepsHugeSizes) {
  constexpr std::uint64_t kHugeSize = 5ULL << 30;
  HeapGraph graph{2};
  graph.add_block(0, StackId{0}, kHugeSize);
  graph.add_edge(1);
  const LeakReport report = classify(graph, {1, 0});
  EXPECT_THAT(report.lost, ElementsAre());
  ASSERT_EQ(report.reachable.size(), 1U);
  EXPECT_EQ(report.reachable[0].retained, (AllocationCount{kHugeSize, 1}));
}

TEST(Classifier, AgreesWithTheTransitiveClosureOnRandomGraphs) {
  std::mt19937 random{1};
  for (int round = 0; round < 2000; ++round) {
    const Edges edges = create_random_edges(random);
    const auto leads = [&](auto from, auto to) {
      return (find_closure(edges, {static_cast<BlockIndex>(from)}) >> static_cast<int>(to) & 1) !=
             0;
    };
    // The order of stacks makes the highest block of a cycle the direct one.
    std::vector<std::pair<StackId, bool>> expected;
    for (BlockIndex block = 0; block < kRandomBlockCount; ++block) {
      bool is_direct = true;
      bool is_cycle = false;
      for (BlockIndex other = 0; other < kRandomBlockCount; ++other) {
        if (other == block || !leads(other, block)) continue;
        is_cycle = true;
        is_direct &= leads(block, other) && block > other;
      }
      if (is_direct) expected.emplace_back(StackId{block}, is_cycle);
    }

    std::vector<std::pair<StackId, bool>> actual;
    AllocationCount total;
    for (const LostGroup& group : classify(create_graph(edges)).lost) {
      actual.emplace_back(group.stack, group.cycle);
      total += group.direct;
      for (const IndirectGroup& held : group.holds) {
        total += held.count;
        ASSERT_TRUE(leads(group.stack, held.stack));
        ASSERT_EQ(held.in_cycle, leads(held.stack, group.stack));
      }
    }
    ASSERT_THAT(actual, testing::UnorderedElementsAreArray(expected)) << "round " << round;
    ASSERT_EQ(total, count_blocks(kRandomBlockCount));
  }
}

TEST(RetainedSize, IsWhatRemovingEachBlockWouldLoseOnRandomGraphs) {
  std::mt19937 random{2};
  for (int round = 0; round < 5000; ++round) {
    const Edges edges = create_random_edges(random);
    const std::size_t stack_count = 1 + (random() % kRandomBlockCount);
    const std::vector<BlockIndex> roots{0, static_cast<BlockIndex>(random() % 3)};
    const std::uint32_t reachable = find_closure(edges, roots);
    for (const ReachableGroup& group :
         classify(create_graph(edges, stack_count), roots).reachable) {
      std::uint32_t retained = 0;
      for (auto block = std::to_underlying(group.stack); block < kRandomBlockCount;
           block += stack_count) {
        retained |= reachable & ~find_closure(edges, roots, 1U << block);
      }
      ASSERT_EQ(group.retained, count_blocks(std::popcount(retained))) << "round " << round;
    }
  }
}

// A recursive or quadratic algorithm would overflow the stack or not finish.
TEST(RetainedSize, HandlesALongListWhoseElementsAreAlsoInATable) {
  constexpr BlockIndex kLength = 1'000'000;
  constexpr BlockIndex kTable = 2 * kLength;
  HeapGraph graph{kTable + 1};
  for (BlockIndex node = 0; node < kTable; node += 2) {
    graph.add_block(node, StackId{0}, 16);
    if (node + 2 < kTable) graph.add_edge(node + 2);
    if (node != 0) graph.add_edge(node - 2);
    graph.add_edge(node + 1);
    graph.add_block(node + 1, StackId{1}, 16);
  }
  graph.add_block(kTable, StackId{2}, 16);
  for (BlockIndex element = 1; element < kLength; element += 2) graph.add_edge(element);
  const LeakReport report = classify(graph, {0, kTable});
  ASSERT_EQ(report.reachable.size(), 3U);
  EXPECT_EQ(report.reachable[0].retained, count_blocks(kLength + (kLength / 2)));
  EXPECT_EQ(report.reachable[2].retained, count_blocks(1));
}

TEST(Classifier, PathLeadsFromTheRootToATypicalBlockAndFoldsLists) {
  Edges edges(1001);
  for (BlockIndex block = 0; block + 1 < edges.size(); ++block) edges[block] = {block + 1};
  const LeakReport report = classify(create_graph(edges, 2), {0});

  ASSERT_EQ(report.reachable.size(), 2U);
  EXPECT_EQ(report.reachable[0].count, count_blocks(501));
  const RetentionPath& path = report.reachable[0].path.value();
  EXPECT_EQ(path.root.address, 0x5000U);
  EXPECT_EQ(std::string_view{path.root_name}, "pool");
  EXPECT_THAT(path.steps, ElementsAre(FieldsAre(StackId{0}, 501)));
  EXPECT_THAT(report.reachable[1].path.value().steps,
              ElementsAre(FieldsAre(StackId{0}, 1), FieldsAre(StackId{1}, 499)));
}

}  // namespace
}  // namespace gcm::leaks

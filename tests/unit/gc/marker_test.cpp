#include <gtest/gtest.h>

#include <random>
#include <thread>
#include <vector>

#include "gc/marking_visitor.hpp"
#include "pointer_encoders.hpp"
#include "test_heap.hpp"

namespace gcm::test {
namespace {

// The parameter chooses AVX2 where there is any.
class MarkerTest : public testing::TestWithParam<bool>, protected TestHeap {
 protected:
  void** allocate_node(std::size_t size = 32, BlockKind kind = BlockKind::kScanned) {
    return allocator_.allocate<void*>(size, kind);
  }

  void mark_from(std::uint64_t root) {
    MarkingVisitor(marker_).mark(root);
    ASSERT_TRUE(marker_.drain(kNever, [] {}));
  }

  bool is_marked(const void* block) const { return heap.marks().is_marked(block_of(block)); }

  TestAllocator allocator_{*this};
  os::ProcessMemory memory_;
  ProtectedRanges protected_ranges_;
  const Marker::Settings settings_{.uses_avx2 = GetParam() && os::has_avx2()};
  Marker marker_{heap, memory_, protected_ranges_, settings_};
};
INSTANTIATE_TEST_SUITE_P(Vectors, MarkerTest, testing::Bool());

TEST_P(MarkerTest, MarksExactlyWhatIsReachableOnSeveralThreads) {
  std::mt19937 random(3);
  constexpr std::size_t kNodes = 30'000;
  std::vector<void**> nodes(kNodes);
  std::vector<std::array<std::size_t, 2>> edges(kNodes);
  for (void**& created : nodes) created = allocate_node(16 + (random() % 200));
  for (std::size_t from = 0; from < kNodes; ++from) {
    edges[from] = {random() % kNodes, random() % kNodes};
    nodes[from][0] = nodes[edges[from][0]];
    nodes[from][1] = nodes[edges[from][1]];
  }
  std::vector<bool> reachable(kNodes);
  for (std::vector<std::size_t> pending{0}; !pending.empty();) {
    const std::size_t next = pending.back();
    pending.pop_back();
    if (!reachable[next]) pending.append_range(edges[next]);
    reachable[next] = true;
  }

  // At some heap addresses, the bytes of two adjacent edges also decode as a third.
  Marker::Settings settings = settings_;
  settings.decodes_encodings = false;
  Marker marker{heap, memory_, protected_ranges_, settings};
  std::jthread helper;
  MarkingVisitor(marker).mark(address_of(nodes[0]));
  ASSERT_TRUE(marker.drain(kNever, [&] { helper = std::jthread([&] { marker.help(kNever); }); }));
  for (std::size_t index = 0; index < kNodes; ++index)
    ASSERT_EQ(is_marked(nodes[index]), reachable[index]) << index;
}

TEST_P(MarkerTest, FindsATableOfBigEndianAddressesAmidRandomBytes) {
  constexpr std::size_t kRowCount = 512;
  std::mt19937_64 random(5);
  auto* table = allocator_.allocate<std::uint64_t>(2 * kRowCount * sizeof(std::uint64_t));
  std::vector<void*> targets;
  for (std::size_t row = 0; row < kRowCount; ++row) {
    targets.push_back(static_cast<void*>(allocate_node()));
    table[2 * row] = std::byteswap(address_of(targets.back()) | (random() << 48));
    table[(2 * row) + 1] = random();
  }
  mark_from(address_of(table));
  for (std::size_t row = 0; row < kRowCount; ++row) EXPECT_TRUE(is_marked(targets[row])) << row;
}

TEST_P(MarkerTest, FindsAPointerAtEveryOffsetAroundASliceOfABigBlock) {
  constexpr std::size_t kSize = 20 * kMiB;
  auto* big = allocator_.allocate<char>(kSize);
  std::vector<void*> targets;
  for (std::size_t boundary = kSystemPageSize; boundary < kSize; boundary += 7 * kSystemPageSize) {
    targets.push_back(allocate_node());
    std::memcpy(big + boundary - (targets.size() % 9), static_cast<void*>(&targets.back()),
                sizeof(void*));
  }
  mark_from(address_of(big));
  for (const void* target : targets) ASSERT_TRUE(is_marked(target));
}

TEST_P(MarkerTest, DoesNotLookInsidePointerFreeBlocks) {
  void** holder = allocate_node(32, BlockKind::kPointerFree);
  *holder = allocate_node();
  mark_from(address_of(holder));
  EXPECT_TRUE(is_marked(holder));
  EXPECT_FALSE(is_marked(*holder));
}

TEST_P(MarkerTest, FindsEveryEncodingAtEveryOffset) {
  for (const auto& [name, encode] : kEncoders) {
    for (std::size_t offset = 0; offset < 64; ++offset) {
      const void* target = allocate_node();
      const std::string bytes = encode(address_of(target));
      auto* holder = allocator_.allocate<char>(offset + bytes.size());
      bytes.copy(holder + offset, bytes.size());
      mark_from(address_of(holder));
      ASSERT_TRUE(is_marked(target)) << name << " at offset " << offset;
    }
  }
}

TEST_P(MarkerTest, DefersOffsetsAndPointersJustBeforeABlock) {
  void** holder = allocate_node();
  allocate_node(200);
  const Address biased = address_of(allocate_node(200));
  const Address distant = address_of(allocate_node(1000));
  holder[0] = pointer_to(biased - 8);
  holder[1] = pointer_to(distant - address_of(&holder[1]));
  holder[2] = pointer_to(distant + 16 - address_of(&holder[2]));
  mark_from(address_of(holder));
  EXPECT_EQ(marker_.take_ambiguous(Ambiguity::kBiased), Vector<Address>{biased});
  EXPECT_EQ(marker_.take_ambiguous(Ambiguity::kOffset), Vector<Address>{distant});
}

TEST_P(MarkerTest, ATaggedWordIsAmbiguousOnlyAmidRandomData) {
  constexpr std::uint64_t kTag = 0xabcd'0000'0000'0000;
  const Address small = address_of(allocate_node());
  const Address deep = address_of(allocate_node(kMiB)) + kMaxRandomPointerDepth;
  auto* random_data = allocator_.allocate<std::uint64_t>(4000);
  std::ranges::generate(std::span(random_data, 500), std::mt19937_64(1));
  random_data[100] = small | kTag;
  random_data[300] = deep | kTag;
  mark_from(address_of(random_data));
  EXPECT_FALSE(is_marked(pointer_to(deep)));
  EXPECT_EQ(marker_.take_ambiguous(Ambiguity::kStaleWord), Vector<Address>{small});

  auto* table = allocator_.allocate<std::uint64_t>(4000);
  table[300] = deep | kTag;
  mark_from(address_of(table));
  EXPECT_TRUE(is_marked(pointer_to(deep)));
}

TEST_P(MarkerTest, RescansOnlyTheMarkedBlocksOfADirtyPage) {
  void** old = allocate_node();
  void** dead = allocate_node();
  mark_from(address_of(old));
  *old = allocate_node();
  *dead = allocate_node();
  MarkingVisitor(marker_).rescan(
      Range::sized(align_down(address_of(old), kSystemPageSize), kSystemPageSize));
  ASSERT_TRUE(marker_.drain(kNever, [] {}));
  EXPECT_TRUE(is_marked(*old));
  EXPECT_FALSE(is_marked(*dead));
}

TEST_P(MarkerTest, ADrainThatRunsOutOfTimeLosesNoWork) {
  void** last = allocate_node();
  void** head = last;
  for (int length = 0; length < 200'000; ++length) {
    void** next = std::exchange(head, allocate_node());
    *head = static_cast<void*>(next);
  }
  MarkingVisitor(marker_).mark(address_of(head));
  int drains = 1;
  while (!marker_.drain(os::now() + 20us, [] {})) ++drains;
  EXPECT_GT(drains, 1);
  EXPECT_TRUE(is_marked(last));
}

}  // namespace
}  // namespace gcm::test

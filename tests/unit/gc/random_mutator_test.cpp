// Threads rearrange forests of blocks at random while cycles run. Each keeps an exact model of its
// forest, which holds no address, and checks every block that it meets against it.

#include <gtest/gtest.h>

#include <memory>
#include <random>
#include <thread>
#include <vector>

#include "gc/collector.hpp"
#include "heap/movable.hpp"
#include "platform/linux/log.hpp"
#include "test_heap.hpp"

namespace gcm::test {
namespace {

constexpr std::size_t kSlotCount = 3;
constexpr std::size_t kTreeCount = 64;
constexpr std::size_t kBytesBetweenCycles = 256 * kKiB;
constexpr Address kNodeSite = 0x1000;
constexpr Address kHashedSite = 0x2000;

// How a slot stores its pointer.
enum class Form : std::uint8_t {
  kPlain,  // Perhaps tagged, and perhaps to the interior.
  kShiftedRight,
  kFixnum,
  kComplemented,
  kByteSwapped,
  kDouble,
  kDigits,
  kText,
  kOffset,
  kHashed,  // To a box from a site of its own, which holds the plain pointer.
  kCount,
};

struct alignas(8) Slot {
  Form form;
  bool is_handle;
  std::uint8_t depth;
  std::array<char, 21> bytes;

  // At an odd address, unless it is an offset.
  char* get_data() { return bytes.data() + (form == Form::kOffset ? 5 : 0); }
};

struct Node {
  std::array<Slot, kSlotCount> slots;
  std::uint64_t stamp;
  const Node* self;             // If set, it must keep a movable node in place.
  const std::uint64_t* vector;  // If set, a 1-based array that starts with the stamp.
};

struct ModelNode {
  std::uint64_t stamp;
  std::size_t size;
  bool is_movable;
  std::array<std::unique_ptr<ModelNode>, kSlotCount> children{};
};

struct Workload {
  Collector::Settings settings;
  bool uses_handles = true;
  bool refuses_tracking = false;
  Address hashed_site = kHashedSite;
  int step_count = 30'000;
};

[[noreturn]] void report_lost_block() { os::fatal("a reachable block was reclaimed"); }

class Mutator {
 public:
  Mutator(TestHeap& heap, Collector& collector, const Workload& workload, unsigned seed)
      : heap_(heap), collector_(collector), workload_(workload), allocator_(heap), random_(seed) {}

  void run() {
    for (int step = 0; step < workload_.step_count; ++step) {
      const std::size_t tree = random_() % kTreeCount;
      const Edge edge = choose_edge(tree);
      const unsigned choice = random_() % 16;
      if (choice < 6) {
        swap_subtrees(edge, choose_edge((tree + 1 + (random_() % (kTreeCount - 1))) % kTreeCount));
      } else if (!edge.model) {
        create_node(edge);
      } else if (choice == 6) {
        drop_subtree(edge, random_() % 2 == 0);
      }
    }
  }

  // Checks the whole forest, and returns the bytes that it takes up.
  std::size_t check_forest() {
    std::size_t bytes = 0;
    for (std::size_t tree = 0; tree < kTreeCount; ++tree) bytes += check_subtree(get_root(tree));
    return bytes;
  }

 private:
  struct Edge {
    Slot& slot;
    std::unique_ptr<ModelNode>& model;
    bool may_move;  // So it cannot hold an offset.
  };
  struct Target {
    void* pointer = nullptr;
    bool is_handle = false;
  };

  static Address load_word(Slot& slot) { return os::racy_word_at(address_of(slot.get_data())); }
  static Address* get_box(Slot& slot) {
    return pointer_to<Address>(load_word(slot) * 0xf1de'83e1'9937'733d);
  }

  static Address decode(Slot& slot) {
    const std::uint64_t word = load_word(slot);
    switch (slot.form) {
      case Form::kShiftedRight:
        return word << 3;
      case Form::kFixnum:
        return word >> 1;
      case Form::kComplemented:
        return ~word;
      case Form::kByteSwapped:
        return std::byteswap(word);
      case Form::kDouble:
        return static_cast<Address>(std::bit_cast<double>(word));
      case Form::kDigits:
        return (word & 0xffff'ffff) | word >> 32 << 30;
      case Form::kText:
        return std::strtoul(slot.get_data(), nullptr, 10);
      case Form::kOffset:
        return word + address_of(slot.get_data());
      case Form::kHashed:
        return *get_box(slot);
      default:
        return (word & os::kAddressBits) - slot.depth;
    }
  }

  std::uint64_t encode(Slot& slot, Address address) {
    switch (slot.form) {
      case Form::kShiftedRight:
        return address >> 3;
      case Form::kFixnum:
        return address << 1 | 1;
      case Form::kComplemented:
        return ~address;
      case Form::kByteSwapped:
        return std::byteswap(address);
      case Form::kDouble:
        return std::bit_cast<std::uint64_t>(static_cast<double>(address));
      case Form::kDigits:
        return (address & 0x3fff'ffff) | address >> 30 << 32;
      case Form::kOffset:
        return address - address_of(slot.get_data());
      case Form::kHashed: {
        allocator_.set_site(workload_.hashed_site);
        auto* box = allocator_.allocate<Address>(sizeof(Node) + 1);
        allocator_.set_site(kNodeSite);
        *static_cast<volatile Address*>(box) = address;
        return address_of(box) * 0x9e37'79b9'7f4a'7c15;
      }
      default:
        return (address + slot.depth) | (random_() % 4 == 0 ? random_() << 47 : 0);
    }
  }

  void store_target(Edge edge, Target target) {
    Slot& slot = edge.slot;
    slot = {};
    if (target.pointer == nullptr) return;
    slot.form =
        random_() % 2 == 0 ? Form::kPlain : Form(random_() % std::to_underlying(Form::kCount));
    if (slot.form == Form::kOffset && edge.may_move) slot.form = Form::kPlain;
    slot.is_handle = target.is_handle;
    slot.depth = random_() % (target.is_handle ? movable::kHandleSize : sizeof(Node));
    if (slot.form == Form::kText) {
      std::snprintf(slot.get_data(), slot.bytes.size(), "%lu", address_of(target.pointer));
    } else {
      const std::uint64_t word = encode(slot, address_of(target.pointer));
      std::memcpy(slot.get_data(), &word, sizeof word);
    }
    os::keep_visible(target.pointer);
  }

  // Empties the slot.
  Target take_target(Edge edge) {
    if (!edge.model) return {};
    get_checked_node(edge);
    const Target target{pointer_to(decode(edge.slot)), edge.slot.is_handle};
    os::keep_visible(target.pointer);
    if (edge.slot.form == Form::kHashed) free_block(get_box(edge.slot));
    edge.slot = {};
    return target;
  }

  void free_block(void* block) { allocator_.free(block, &collector_.quarantine()); }

  Node* get_checked_node(Edge edge) const {
    const Address target = decode(edge.slot);
    if (!heap_.is_allocated(target)) report_lost_block();
    auto* node =
        edge.slot.is_handle ? *pointer_to<Node* volatile>(target) : pointer_to<Node>(target);
    if (!heap_.is_allocated(address_of(node)) || node->stamp != edge.model->stamp ||
        reinterpret_cast<unsigned char*>(node)[edge.model->size - 1] != 1 ||
        (node->vector != nullptr && node->vector[1] != node->stamp)) {
      report_lost_block();
    }
    if (node->self != nullptr && node->self != node) os::fatal("an anchored block was moved");
    return node;
  }

  Edge get_root(std::size_t tree) { return {roots_[tree], model_[tree], false}; }
  Edge get_child(Edge edge, std::size_t index) const {
    return {get_checked_node(edge)->slots[index], edge.model->children[index],
            edge.model->is_movable};
  }

  std::size_t check_subtree(Edge edge) const {
    if (!edge.model) return 0;
    std::size_t bytes = heap_.block_of(get_checked_node(edge)).range.size();
    for (std::size_t index = 0; index < kSlotCount; ++index)
      bytes += check_subtree(get_child(edge, index));
    return bytes;
  }

  Edge descend(Edge edge) {
    return edge.model && random_() % 32 != 0 ? descend(get_child(edge, random_() % kSlotCount))
                                             : edge;
  }
  Edge choose_edge(std::size_t tree) { return descend(get_root(tree)); }

  void swap_subtrees(Edge first, Edge second) {
    const Target first_target = take_target(first);
    store_target(first, take_target(second));
    store_target(second, first_target);
    std::swap(first.model, second.model);
  }

  void create_node(Edge edge) {
    const std::size_t spread = random_() % 2000 == 0 ? 600 * kKiB
                               : random_() % 20 == 0 ? 8 * kKiB
                                                     : 200;
    const std::size_t size = sizeof(Node) + 1 + (random_() % spread);
    if ((allocated_ += size) >= kBytesBetweenCycles) {
      allocated_ = 0;
      collector_.scheduler().start_cycle();
    }
    collector_.scheduler().before_growth(size);
    const std::size_t request = movable::request_for(size);
    const bool is_movable =
        workload_.uses_handles && class_for(request) != kLargeClass && random_() % 3 == 0;
    auto* node = is_movable ? allocator_.allocate<Node>(request, BlockKind::kMovable)
                            : allocator_.allocate<Node>(size);
    *node = {.slots = {},
             .stamp = random_(),
             .self = random_() % 8 == 0 ? node : nullptr,
             .vector = nullptr};
    reinterpret_cast<unsigned char*>(node)[size - 1] = 1;
    if (random_() % 8 == 0) {
      auto* vector = allocator_.allocate<std::uint64_t>(100);
      *vector = node->stamp;
      node->vector = pointer_to<std::uint64_t>(address_of(vector) - sizeof *vector);
    }
    void* target = node;
    if (is_movable) {
      target = allocator_.allocate(movable::kHandleSize, BlockKind::kHandle);
      movable::attach(heap_.bounds.base, target, node, request);
    }
    edge.model = std::make_unique<ModelNode>(node->stamp, size, is_movable);
    store_target(edge, {target, is_movable});
  }

  void drop_subtree(Edge edge, bool frees_top) {
    Node* node = get_checked_node(edge);
    const Target target = take_target(edge);
    edge.model.reset();
    if (frees_top && target.is_handle) free_block(target.pointer);
    if (frees_top) free_block(node);
  }

  TestHeap& heap_;
  Collector& collector_;
  const Workload& workload_;
  TestAllocator allocator_;
  std::mt19937_64 random_;
  std::size_t allocated_ = 0;
  std::array<Slot, kTreeCount> roots_{};
  std::array<std::unique_ptr<ModelNode>, kTreeCount> model_;
};

Statistics run_mutators(Workload workload) {
  workload.settings.pacing.stress = true;
  TestHeap heap(true);
  Collector collector(heap.heap, heap.userfaultfd, workload.settings);
  if (workload.refuses_tracking) {
    collector.run_locked([&](Address) { collector.disable_dirty_tracking("refused"); });
  }
  std::vector<std::unique_ptr<Mutator>> mutators;
  for (const unsigned seed : {1, 2, 3}) {
    mutators.push_back(std::make_unique<Mutator>(heap, collector, workload, seed));
  }
  {
    std::vector<std::jthread> threads;
    threads.reserve(mutators.size());
    for (auto& mutator : mutators) threads.emplace_back([&mutator] { mutator->run(); });
  }
  EXPECT_TRUE(collector.collect());
  for (auto& mutator : mutators) EXPECT_GT(mutator->check_forest(), 0U);
  const Statistics statistics = collector.statistics();
  EXPECT_GT(statistics.reclaimed_bytes, 0U);
  return statistics;
}

constexpr std::size_t kMutatorReserve = 128 * kKiB;

// Skips only where the kernel has no asynchronous write protection.
class RandomMutatorWithTracking : public testing::Test {
 protected:
  void SetUp() override {
    if (const char* reason = os::Userfaultfd().open()) GTEST_SKIP() << reason;
  }
};

TEST_F(RandomMutatorWithTracking, LosesNoBlockInConcurrentCycles) {
  const Statistics statistics = run_mutators(
      {.settings = {
           .pacing = {.pause = 1us, .reserve = kMutatorReserve}, .workers = 4, .verify = true}});
  EXPECT_GT(statistics.concurrent_cycles, 0U);
  EXPECT_GT(statistics.minor_cycles, 0U);
  EXPECT_GT(statistics.moved_bytes, 0U);
}

TEST(RandomMutator, LosesNoBlockInShortCycles) {
  EXPECT_GT(run_mutators({.settings = {.pacing = {.reserve = kMutatorReserve}, .verify = true}})
                .moved_bytes,
            0U);
}

TEST(RandomMutator, LosesNoBlockInStoppedCycles) {
  const Statistics statistics = run_mutators(
      {.settings = {.pacing = {.concurrent = false, .reserve = kMutatorReserve}, .verify = true}});
  EXPECT_EQ(statistics.concurrent_cycles + statistics.minor_cycles, 0U);
  EXPECT_GT(statistics.moved_bytes, 0U);
}

TEST(RandomMutator, LosesNoBlockInSnapshots) {
  const Statistics statistics = run_mutators(
      {.settings = {.pacing = {.pause = 1us, .reserve = kMutatorReserve}, .verify = true},
       .uses_handles = false,
       .refuses_tracking = true});
  EXPECT_GT(statistics.snapshot_cycles, 0U);
}

// Each shows that the model notices when one mechanism is missing.
void expect_lost_block(Marker::Settings marking, std::size_t reserve = kMutatorReserve,
                       Address hashed_site = kHashedSite) {
  // Freeing a block that a missing decoder has left in the quarantine exempts its site, so the
  // quarantine would mask the loss in the end, but not before the site has been confirmed.
  EXPECT_DEATH(run_mutators({.settings = {.pacing = {.reserve = reserve}, .marking = marking},
                             .hashed_site = hashed_site}),
               "a reachable block was reclaimed|already free");
}

TEST(RandomMutatorControl, LosesABlockWithoutTheDecoders) {
  expect_lost_block({.decodes_encodings = false});
}
TEST(RandomMutatorControl, LosesABlockWithoutOffsets) {
  expect_lost_block({.follows_offsets = false});
}
TEST(RandomMutatorControl, LosesABlockWithoutBiasedPointers) {
  expect_lost_block({.follows_biased_pointers = false});
}
TEST(RandomMutatorControl, LosesABlockWithoutTheQuarantine) { expect_lost_block({}, 0); }

class RandomMutatorWithoutRescanning : public RandomMutatorWithTracking, public CycleObserver {
 protected:
  void on_sync_point(SyncPoint /*point*/) override {}
  [[nodiscard]] bool rescans_dirty_pages() const override { return false; }
};

TEST_F(RandomMutatorWithoutRescanning, TheModelCatchesALostBlock) {
  EXPECT_DEATH(
      run_mutators({.settings = {.pacing = {.reserve = kMutatorReserve}, .observer = this}}),
      "a reachable block was reclaimed|already free");
}

TEST_F(RandomMutatorWithoutRescanning, TheVerifierCatchesAConcurrentCycle) {
  EXPECT_DEATH(
      run_mutators(
          {.settings = {.pacing = {.pause = 1us, .generational = false, .reserve = kMutatorReserve},
                        .verify = true,
                        .observer = this}}),
      "reachable from .* but not marked");
}

}  // namespace
}  // namespace gcm::test

// Kinds of blocks, pins, excluded roots and weak references.

#include <sys/mman.h>

#include <atomic>
#include <deque>
#include <list>
#include <map>
#include <set>
#include <unordered_map>
#include <unordered_set>

#include "support.hpp"

namespace {

WeakBatch make_weak_batch_in(void** holder) {
  return make_weak_batch([&] { return *holder++ = allocate_small_block(); });
}

TEST(Allocation, PointerFreeBlockKeepsNothingEvenAfterRealloc) {
  auto** holder = static_cast<void**>(std::realloc(gcm_malloc_pointer_free(8), kBatchSize * 8));
  EXPECT_GE(collect_and_count_cleared(make_weak_batch_in(holder)), kMinCollectedCount);
  keep_alive(holder);
}

TEST(Allocation, UncollectableBlockIsRootUntilFreed) {
  WeakBatch batch;
  HiddenPointer holder(nullptr);
  run_on_new_thread([&] {
    void* block = gcm_malloc_uncollectable(kBatchSize * 8);
    holder = HiddenPointer(block);
    batch = make_weak_batch_in(static_cast<void**>(block));
  });
  EXPECT_EQ(collect_and_count_cleared(batch), 0U);
  run_on_new_thread([&] { std::free(holder.decode()); });
  EXPECT_GE(collect_and_count_cleared(batch), kMinCollectedCount);
}

TEST(Allocation, HonoursAlignmentAndRejectsBadArguments) {
  for (std::size_t alignment = 1; alignment <= 1 << 20; alignment *= 2) {
    const void* block = gcm_aligned_malloc(24, alignment, GCM_POINTER_FREE);
    ASSERT_NE(block, nullptr);
    EXPECT_EQ(reinterpret_cast<std::uintptr_t>(block) % alignment, 0U);
  }
  EXPECT_EQ(gcm_aligned_malloc(8, 24, GCM_SCANNED), nullptr);
  EXPECT_EQ(errno, EINVAL);
  EXPECT_EQ(gcm_malloc_pointer_free(std::size_t{1} << 60), nullptr);
  EXPECT_EQ(errno, ENOMEM);
}

TEST(Allocation, FindsBaseAndSizeFromInteriorPointer) {
  for (const std::size_t size : {1UL, 100UL, 5000UL, 3'000'000UL}) {
    auto* block = static_cast<char*>(std::calloc(1, size));
    EXPECT_EQ(gcm_base(block + size), block);
    EXPECT_GE(gcm_size(block + (size / 2)), size);
  }
  const int local = 0;
  EXPECT_EQ(gcm_base(&local), nullptr);
  EXPECT_EQ(gcm_size(nullptr), 0U);
}

TEST(Pin, IsCountedAndKeepsWhatItsBlockPointsTo) {
  std::vector<HiddenPointer> pinned;
  const auto children = make_weak_batch([&] {
    auto** parent = static_cast<void**>(allocate_small_block());
    EXPECT_EQ(gcm_pin(parent), 0);
    EXPECT_EQ(gcm_pin(parent + 1), 0);
    pinned.emplace_back(parent);
    return *parent = allocate_small_block();
  });
  for (int round = 0; round < 2; ++round) {
    leak_bytes(16 << 20);
    EXPECT_EQ(collect_and_count_cleared(children), 0U);
    run_on_new_thread([&] {
      for (const HiddenPointer parent : pinned) EXPECT_EQ(gcm_unpin(parent.decode()), 0);
    });
  }
  EXPECT_GE(collect_and_count_cleared(children), kMinCollectedCount);
}

TEST(Pin, RejectsForeignPointerAndUnbalancedUnpin) {
  const int local = 0;
  EXPECT_FAILS(gcm_pin(&local), EINVAL);
  EXPECT_FAILS(gcm_pin(nullptr), EINVAL);
  EXPECT_FAILS(gcm_unpin(allocate_small_block()), EINVAL);
  EXPECT_THROW(gcm::pin{&local}, std::system_error);
}

TEST(Pin, EndsWithFreeOrItsScope) {
  void* block = allocate_small_block();
  {
    gcm::pin first(block);
    const gcm::pin second = std::move(first);
  }
  EXPECT_FAILS(gcm_unpin(block), EINVAL);
  ASSERT_EQ(gcm_pin(block), 0);
  const HiddenPointer freed(block);
  std::free(block);
  EXPECT_FAILS(gcm_unpin(freed.decode()), EINVAL);
}

TEST(Pin, SurvivesReallocInPlace) {
  void* volatile block = allocate_small_block();
  const HiddenPointer original(block);
  ASSERT_EQ(gcm_pin(block), 0);
  const gcm_weak weak = gcm_weak_make(block);
  const void* resized = std::realloc(block, 41);
  ASSERT_EQ(resized, original.decode());
  EXPECT_EQ(gcm_weak_get(weak), resized);
  EXPECT_EQ(gcm_unpin(resized), 0);
}

TEST(Pin, SurvivesFailedRealloc) {
  void* volatile block = allocate_small_block();
  ASSERT_EQ(gcm_pin(block), 0);
  ASSERT_EQ(std::realloc(block, std::size_t{1} << 60), nullptr);
  EXPECT_EQ(gcm_unpin(block), 0);
}

TEST(Roots, ExcludedRangeKeepsNothingButItsNeighboursDo) {
  constexpr std::size_t kPart = kBatchSize * 8;
  auto** mapped = static_cast<void**>(
      mmap(nullptr, 3 * kPart, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  ASSERT_EQ(gcm_exclude_roots(mapped + kBatchSize, kPart), 0);
  const auto before = make_weak_batch_in(mapped);
  const auto after = make_weak_batch_in(mapped + (2 * kBatchSize));
  EXPECT_GE(collect_and_count_cleared(make_weak_batch_in(mapped + kBatchSize)), kMinCollectedCount);
  EXPECT_EQ(count_cleared(before) + count_cleared(after), 0U);
  ASSERT_EQ(gcm_include_roots(mapped + kBatchSize, kPart), 0);
  EXPECT_EQ(collect_and_count_cleared(make_weak_batch_in(mapped + kBatchSize)), 0U);
  munmap(mapped, 3 * kPart);
  EXPECT_FAILS(gcm_exclude_roots(allocate_small_block(), 8), EINVAL);
}

TEST(Weak, StaysClearedWhenItsAddressIsReused) {
  std::vector<void*> holder(kBatchSize);
  const auto batch = make_weak_batch_in(holder.data());
  EXPECT_EQ(collect_and_count_cleared(batch), 0U);
  std::ranges::fill(holder, nullptr);
  const std::size_t cleared_count = collect_and_count_cleared(batch);
  EXPECT_GE(cleared_count, kMinCollectedCount);
  for (std::size_t count = 0; count < 100 * kBatchSize; ++count)
    gcm_weak_make(allocate_small_block());
  EXPECT_GE(count_cleared(batch), cleared_count);
}

TEST(Weak, IsClearedByFreeAtEverySize) {
  for (const std::size_t size : {24UL, 70'000UL, 3'000'000UL}) {
    auto* block = static_cast<char*>(std::calloc(1, size));
    const gcm::weak<char> weak(block + size - 1);
    EXPECT_EQ(weak.get(), block + size - 1);
    std::free(block);
    gcm_weak_make(std::calloc(1, size));
    EXPECT_EQ(weak.get(), nullptr);
  }
}

TEST(Weak, ToForeignMemoryIsNeverCleared) {
  static const int kStatic = 0;
  const gcm::weak<const int> weak(&kStatic);
  ASSERT_EQ(gcm_collect(), 0);
  EXPECT_EQ(weak.get(), &kStatic);
  EXPECT_EQ(gcm::weak<int>().get(), nullptr);
}

TEST(Weak, SlotIsZeroedUnlessUnlinked) {
  auto** slots = static_cast<void**>(gcm_malloc_pointer_free(kBatchSize * 8));
  run_on_new_thread([&] {
    for (std::size_t index = 0; index < kBatchSize; ++index) {
      EXPECT_EQ(gcm_link_slot(&slots[index], slots[index] = allocate_small_block()), 0);
    }
  });
  EXPECT_EQ(gcm_unlink_slot(&slots[0]), 0);
  EXPECT_FAILS(gcm_unlink_slot(&slots[0]), EINVAL);
  ASSERT_EQ(gcm_collect(), 0);
  EXPECT_NE(slots[0], nullptr);
  EXPECT_GE(std::count(slots, slots + kBatchSize, nullptr), std::ptrdiff_t{kMinCollectedCount});
}

TEST(Weak, SlotIsZeroedAfterItsTargetHasSurvivedCycles) {
  auto** slots = static_cast<void**>(gcm_malloc_pointer_free(kBatchSize * 8));
  std::vector<void*> holder(kBatchSize);
  run_on_new_thread([&] {
    for (std::size_t index = 0; index < kBatchSize; ++index)
      EXPECT_EQ(gcm_link_slot(&slots[index], holder[index] = slots[index] = allocate_small_block()),
                0);
  });
  leak_bytes(16 << 20);
  ASSERT_EQ(gcm_collect(), 0);
  EXPECT_EQ(std::count(slots, slots + kBatchSize, nullptr), 0);
  std::ranges::fill(holder, nullptr);
  ASSERT_EQ(gcm_collect(), 0);
  EXPECT_GE(std::count(slots, slots + kBatchSize, nullptr), std::ptrdiff_t{kMinCollectedCount});
}

TEST(Weak, KeepsItsIdentityAfterItsObjectIsFreed) {
  int* object = gcm::make<int>();
  const gcm::weak<int> weak(object);
  const std::set<gcm::weak<int>> ordered{weak, object};
  const std::unordered_set<gcm::weak<int>> hashed{weak, object};
  EXPECT_EQ(ordered.size() + hashed.size(), 2U);
  EXPECT_TRUE(weak != nullptr);
  std::free(object);
  EXPECT_TRUE(weak == nullptr);
  EXPECT_TRUE(ordered.contains(weak) && hashed.contains(weak));
  EXPECT_TRUE(weak == gcm::weak<const int>(weak));
  EXPECT_TRUE(weak != gcm::weak<int>(gcm::make<int>()));
}

TEST(Weak, ConvertsToBaseClassAtOffset) {
  struct First {
    long first = 1;
  };
  struct Second {
    long second = 2;
  };
  struct Derived : First, Second {};
  static_assert(!std::is_convertible_v<gcm::weak<Second>, gcm::weak<Derived>>);
  auto* object = gcm::make<Derived>();
  const gcm::weak<Derived> derived(object);
  const gcm::weak<Second> base = derived;
  EXPECT_EQ(base.get()->second, 2);
  EXPECT_TRUE(base == derived);
  std::free(object);
  EXPECT_EQ(base.get(), nullptr);
  EXPECT_EQ(gcm::weak<Second>(derived).get(), nullptr);
}

// Threads make weakly held objects strong again, pin them and drop them, while cycles run.
TEST(Weak, ObjectResolvedDuringMarkingStaysIntact) {
  struct Object {
    std::size_t* child;
    std::size_t value;
    ~Object() { *child = value = 0; }
  };
  std::vector<void*> live_blocks(300'000);
  std::ranges::generate(live_blocks, allocate_small_block);
  std::atomic<std::size_t> resolved_count = 0;
  const auto mutate = [&] {
    constexpr std::size_t kSlots = 1021;
    std::vector<gcm::weak<Object>> weak(kSlots);
    std::vector<HiddenPointer> pinned(kSlots, HiddenPointer(nullptr));
    for (std::size_t step = 1; step < 400'000; ++step) {
      const std::size_t slot = step % kSlots;
      if (const auto* old = static_cast<Object*>(pinned[slot].decode())) {
        ASSERT_TRUE(old->value != 0 && *old->child == old->value);
        ASSERT_EQ(gcm_unpin(old), 0);
      }
      const Object* object = weak[slot].get();
      pinned[slot] = HiddenPointer(object);
      if (object != nullptr) {
        ASSERT_EQ(gcm_pin(object), 0);
        ++resolved_count;
      }
      weak[slot] = gcm::make<Object>(gcm::make<std::size_t>(step), step);
    }
  };
  {
    const std::jthread collecting([](const std::stop_token& stop) {
      while (!stop.stop_requested()) gcm_collect();
    });
    const std::jthread first(mutate);
    mutate();
  }
  EXPECT_GT(resolved_count, 0U);
  keep_alive(live_blocks.data());
}

TEST(Containers, HoldPointersOnlyIfTheirElementsCan) {
  std::vector<std::uintptr_t, gcm::allocator<std::uintptr_t>> numbers(kBatchSize);
  std::pmr::vector<int> pmr_numbers(2 * kBatchSize, gcm::resource<int>());
  std::vector<void*, gcm::allocator<void*>> pointers(kBatchSize);
  std::pmr::vector<void*> pmr_pointers(kBatchSize, gcm::resource());
  for (void* data : std::initializer_list<void*>{numbers.data(), pmr_numbers.data()}) {
    EXPECT_GE(collect_and_count_cleared(make_weak_batch_in(static_cast<void**>(data))),
              kMinCollectedCount);
  }
  for (void** data : {pointers.data(), pmr_pointers.data()}) {
    EXPECT_EQ(collect_and_count_cleared(make_weak_batch_in(data)), 0U);
  }
}

TEST(Containers, ResourceForPointerFreeElementsKeepsNodesAlive) {
  std::pmr::list<int> list(gcm::resource<int>());
  std::pmr::deque<int> deque(gcm::resource<int>());
  std::pmr::map<int, int> map(gcm::resource<int>());
  std::pmr::unordered_map<int, int> table(gcm::resource<int>());
  WeakBatch elements;
  run_on_new_thread([&] {
    for (int value = 0; value < static_cast<int>(kBatchSize); ++value) {
      for (const int* element :
           {&list.emplace_back(value), &deque.emplace_back(value), &map[value], &table[value]})
        elements.push_back(gcm_weak_make(element));
    }
  });
  EXPECT_EQ(collect_and_count_cleared(elements), 0U);
}

}  // namespace

// The adapter, through libgc's own headers.

#define GC_THREADS
#include <gc/gc.h>
#include <gc/gc_allocator.h>
#include <gc/gc_cpp.h>
#include <gc/gc_inline.h>
#include <gc/gc_mark.h>
#include <gc/gc_typed.h>

#include <array>
#include <atomic>
#include <csetjmp>
#include <span>

#include "support.hpp"

namespace {

constexpr std::size_t kWordSize = sizeof(void*);

bool is_zero(const void* block, std::size_t begin, std::size_t end) {
  const auto* bytes = static_cast<const char*>(block);
  return std::all_of(bytes + begin, bytes + end, [](char byte) { return byte == 0; });
}

void** allocate_atomic_slots(std::size_t count = kBatchSize) {
  return static_cast<void**>(
      std::memset(GC_malloc_atomic(count * kWordSize), 0, count * kWordSize));
}

// Weak references to new blocks, each of which is held only by `*get_slot(index)`.
WeakBatch make_weak_batch_in(const auto& get_slot) {
  std::size_t index = 0;
  return make_weak_batch([&] { return *get_slot(index++) = GC_malloc(24); });
}

// Enough for several minor cycles, which rescan only what has been written.
void leak_collectable_bytes() {
  for (std::size_t count = 0; count < 400'000; ++count) keep_alive(GC_malloc(40));
}

void* allocate_small_or_large() {
  static std::size_t count = 0;
  return std::calloc(1, count++ % 20 == 0 ? 300'000 : 40);
}

std::size_t count_null(void** slots) { return std::count(slots, slots + kBatchSize, nullptr); }

TEST(LibgcAllocation, ZeroesNewAndGrownMemory) {
  GC_INIT();
  for (std::size_t size = 1; size < 1 << 20; size += (size / 3) + 1) {
    for (const std::size_t dirty_size : {size, 2 * size})
      GC_free(std::memset(GC_malloc(dirty_size), 1, dirty_size));
    void* block = GC_malloc(size);
    ASSERT_TRUE(is_zero(block, 0, GC_size(block)));
    block = GC_realloc(std::memset(block, 1, size), 2 * size);
    ASSERT_EQ(static_cast<char*>(block)[size - 1], 1);
    ASSERT_TRUE(is_zero(block, size, 2 * size));
  }
  EXPECT_STREQ(GC_strndup(GC_strdup("libgc"), 3), "lib");
}

TEST(LibgcAllocation, MallocBlockSurvivesWhenOnlyAtomicBlockPointsToIt) {
  using Allocate = void* (*)();
  for (const Allocate allocate : std::initializer_list<Allocate>{
           [] { return std::malloc(40); }, allocate_small_or_large,
           [] { return std::realloc(std::malloc(8), 500); },
           [] { return std::aligned_alloc(256, 256); }, [] { return operator new(40); },
           []() -> void* { return strdup("text"); }}) {
    const std::span slots(allocate_atomic_slots(), kBatchSize);
    std::size_t index = 0;
    const auto batch = make_weak_batch([&] { return slots[index++] = allocate(); });
    EXPECT_EQ(collect_and_count_cleared(batch), 0U);
    EXPECT_EQ(GC_base(slots[0]), nullptr);
    std::ranges::for_each(slots, std::free);
  }
}

TEST(LibgcAllocation, ReclaimsCollectableBlocksThatOnlyHiddenPointersLeadTo) {
  std::vector<GC_hidden_pointer> hidden_pointers;
  const auto batch = make_weak_batch([&] {
    void* block = GC_malloc(24);
    hidden_pointers.push_back(GC_HIDE_POINTER(block));
    return block;
  });
  EXPECT_GE(collect_and_count_cleared(batch), kMinCollectedCount);
}

TEST(LibgcAllocation, PadsBlocksOnlyForInteriorPointersAndScansTheLastWord) {
  EXPECT_EQ(GC_size(GC_malloc(16)), 32U);
  GC_set_all_interior_pointers(0);
  std::vector<void**> pairs(kBatchSize);
  for (void**& pair : pairs) pair = static_cast<void**>(GC_malloc(16));
  GC_set_all_interior_pointers(1);
  EXPECT_EQ(GC_size(pairs[0]), 16U);
  const auto batch = make_weak_batch_in([&](std::size_t index) { return &pairs[index][1]; });
  EXPECT_EQ(collect_and_count_cleared(batch), 0U);
}

TEST(LibgcAllocation, ListsHoldDistinctZeroedBlocks) {
  std::vector<void*> blocks;
  while (blocks.size() < 20 * kBatchSize) {
    for (void* block = GC_malloc_many(32); block != nullptr; block = GC_NEXT(block)) {
      ASSERT_TRUE(GC_size(block) > 32 && is_zero(block, kWordSize, GC_size(block)));
      blocks.push_back(block);
    }
  }
  std::ranges::sort(blocks);
  EXPECT_EQ(std::ranges::adjacent_find(blocks), blocks.end());
}

TEST(LibgcAllocation, ReallocKeepsBlockUncollectable) {
  for (const auto allocate : {GC_malloc_uncollectable, GC_malloc_atomic_uncollectable}) {
    const auto batch = make_weak_batch([&] { return GC_realloc(allocate(8), 99); });
    EXPECT_EQ(collect_and_count_cleared(batch), 0U);
  }
}

TEST(LibgcAllocation, CallsHooksWhenOutOfMemoryOrOverTheLimit) {
  static int warning_count = 0;
  const GC_warn_proc old_warn_proc = GC_get_warn_proc();
  const GC_oom_func old_oom_function = GC_get_oom_fn();
  GC_set_warn_proc([](char*, GC_word) { ++warning_count; });
  GC_set_oom_fn([](std::size_t) -> void* { return &warning_count; });
  const void* volatile block = GC_malloc(std::size_t{1} << 60);
  EXPECT_EQ(block, &warning_count);
  GC_set_max_heap_size(512 << 20);
  block = GC_malloc_atomic(600 << 20);
  EXPECT_EQ(block, &warning_count);
  GC_set_max_heap_size(0);
  keep_alive(&warning_count);
  EXPECT_EQ(warning_count, 2);
  GC_set_warn_proc(old_warn_proc);
  GC_set_oom_fn(old_oom_function);
}

// The second size needs a descriptor that does not fit in a word.
TEST(LibgcTyped, ScansOnlyThePointersOfEachElement) {
  for (const std::size_t word_count : {4, 100}) {
    std::array<GC_word, 2> bitmap{};
    GC_set_bit(bitmap.data(), word_count - 1);
    const GC_descr descriptor = GC_make_descriptor(bitmap.data(), word_count);
    const std::size_t size = word_count * kWordSize;
    std::vector<void**> objects(kBatchSize);
    auto** array =
        static_cast<void**>(GC_calloc_explicitly_typed(kBatchSize / 2, size, descriptor));
    for (std::size_t index = 0; index < kBatchSize; ++index) {
      objects[index] = index % 2 == 0
                           ? static_cast<void**>(GC_malloc_explicitly_typed(size, descriptor))
                           : array + (index / 2 * word_count);
    }
    GC_gcollect();
    const auto strong =
        make_weak_batch_in([&](std::size_t index) { return &objects[index][word_count - 1]; });
    const auto weak = make_weak_batch_in([&](std::size_t index) { return &objects[index][1]; });
    leak_collectable_bytes();
    EXPECT_GE(collect_and_count_cleared(weak), kMinCollectedCount);
    EXPECT_EQ(count_cleared(strong), 0U);
  }
}

// Word 0 is a hidden pointer, which the procedure reports; word 1 is a plain one, which it does
// not.
GC_ms_entry* mark_first_word(GC_word* block, GC_ms_entry* top, GC_ms_entry* limit, GC_word key) {
  void* pointer = reinterpret_cast<void*>(block[0] ^ (key << 44));
  return GC_MARK_AND_PUSH(pointer, top, limit, nullptr);
}

TEST(LibgcKinds, MarkProcedureDecidesWhatIsReachable) {
  constexpr GC_word kKey = 0x5a5;
  const int kind = static_cast<int>(
      GC_new_kind(GC_new_free_list(), GC_MAKE_PROC(GC_new_proc(mark_first_word), kKey), 0, 1));
  // A list that alternates between that kind and ordinary blocks.
  std::vector<void*> head(1);
  WeakBatch weak;
  const auto strong = make_weak_batch([&] {
    auto* node = static_cast<GC_word*>(GC_realloc(GC_generic_malloc(16, kind), 100));
    auto** link = static_cast<void**>(GC_malloc(8));
    *link = head[0];
    node[0] = reinterpret_cast<GC_word>(link) ^ (kKey << 44);
    keep_alive(link);
    weak.push_back(gcm_weak_make(reinterpret_cast<void**>(node)[1] = GC_malloc(8)));
    head[0] = node;
    return link;
  });
  leak_collectable_bytes();
  EXPECT_GE(collect_and_count_cleared(weak), kMinCollectedCount);
  EXPECT_EQ(count_cleared(strong), 0U);
  // A stale pointer to one node would keep all before it.
  run_on_new_thread([&] {
    for (const gcm_weak link : strong) *static_cast<void**>(gcm_weak_get(link)) = nullptr;
  });
  EXPECT_GE(collect_and_count_cleared(strong), kMinCollectedCount);
}

TEST(LibgcKinds, LengthBitmapAndPerObjectDescriptorsLimitTheScan) {
  constexpr GC_word kFirstWordBitmap = (GC_word{1} << 63) | GC_DS_BITMAP;
  for (const GC_word descriptor :
       {GC_word{kWordSize | GC_DS_LENGTH}, kFirstWordBitmap, (2 * kWordSize) | GC_DS_PER_OBJECT}) {
    const int kind = static_cast<int>(GC_new_kind(GC_new_free_list(), descriptor, 0, 1));
    std::vector<void**> objects(kBatchSize);
    for (void**& object : objects) {
      object = static_cast<void**>(GC_generic_malloc(3 * kWordSize, kind));
      object[2] = reinterpret_cast<void*>(kFirstWordBitmap);
    }
    const auto strong = make_weak_batch_in([&](std::size_t index) { return &objects[index][0]; });
    const auto weak = make_weak_batch_in([&](std::size_t index) { return &objects[index][1]; });
    EXPECT_GE(collect_and_count_cleared(weak), kMinCollectedCount);
    EXPECT_EQ(count_cleared(strong), 0U);
  }
}

TEST(LibgcRoots, RangeInAtomicBlockIsRootUntilRemoved) {
  void** slots = allocate_atomic_slots();
  GC_add_roots(slots, slots + kBatchSize);
  const auto batch = make_weak_batch_in([&](std::size_t index) { return &slots[index]; });
  EXPECT_EQ(collect_and_count_cleared(batch), 0U);
  GC_remove_roots(slots, slots + kBatchSize);
  EXPECT_GE(collect_and_count_cleared(batch), kMinCollectedCount);
}

TEST(LibgcRoots, HookPushesRootsInEveryCycle) {
  static void** slots = allocate_atomic_slots();
  static const GC_push_other_roots_proc old_hook = GC_get_push_other_roots();
  GC_set_push_other_roots([] {
    GC_push_all(slots, slots + kBatchSize);
    old_hook();
  });
  const auto batch = make_weak_batch_in([](std::size_t index) { return &slots[index]; });
  leak_collectable_bytes();
  EXPECT_EQ(collect_and_count_cleared(batch), 0U);
  GC_set_push_other_roots(old_hook);
  EXPECT_GE(collect_and_count_cleared(batch), kMinCollectedCount);
}

TEST(LibgcFinalization, ClearsShortLinksThenFinalizesOnCollectingThreadThenClearsLongLinks) {
  static thread_local std::size_t finalized_count = 0;
  void** links = allocate_atomic_slots(2 * kBatchSize);
  GC_disable();
  run_on_new_thread([&] {
    const auto finalize = [](void* block, void* link) {
      EXPECT_EQ(static_cast<void**>(link)[0], nullptr);
      EXPECT_EQ(static_cast<void**>(link)[kBatchSize], block);
      ++finalized_count;
    };
    for (void** link = links; link < links + kBatchSize; ++link) {
      link[0] = link[kBatchSize] = GC_malloc(24);
      EXPECT_EQ(GC_general_register_disappearing_link(link, *link), GC_SUCCESS);
      EXPECT_EQ(GC_general_register_disappearing_link(link, *link), GC_DUPLICATE);
      EXPECT_EQ(GC_register_long_link(link + kBatchSize, *link), GC_SUCCESS);
      GC_register_finalizer(*link, finalize, link, nullptr, nullptr);
    }
  });
  GC_gcollect();
  EXPECT_TRUE(GC_is_disabled());
  EXPECT_EQ(finalized_count, 0U);
  GC_enable();
  GC_gcollect();
  EXPECT_GE(finalized_count, kMinCollectedCount);
  GC_gcollect();
  EXPECT_GE(count_null(links + kBatchSize), kMinCollectedCount);
}

TEST(LibgcFinalization, MovedLinkClearsOnlyItsNewSlot) {
  void** old_slots = allocate_atomic_slots();
  void** new_slots = allocate_atomic_slots();
  run_on_new_thread([&] {
    for (std::size_t index = 0; index < kBatchSize; ++index) {
      void* block = old_slots[index] = new_slots[index] = GC_malloc(24);
      GC_general_register_disappearing_link(&old_slots[index], block);
      EXPECT_EQ(GC_move_disappearing_link(&old_slots[index], &old_slots[index]), GC_SUCCESS);
      EXPECT_EQ(GC_move_disappearing_link(&old_slots[index], &new_slots[index]), GC_SUCCESS);
      EXPECT_EQ(GC_move_disappearing_link(&old_slots[index], &new_slots[index]), GC_NOT_FOUND);
      GC_general_register_disappearing_link(&old_slots[index], block);
      EXPECT_EQ(GC_move_disappearing_link(&old_slots[index], &new_slots[index]), GC_DUPLICATE);
      EXPECT_EQ(GC_unregister_disappearing_link(&old_slots[index]), 1);
      keep_alive(block);
    }
  });
  GC_gcollect();
  EXPECT_EQ(count_null(old_slots), 0U);
  EXPECT_GE(count_null(new_slots), kMinCollectedCount);
}

TEST(LibgcFinalization, OnDemandOnlyNotifies) {
  static std::atomic<std::size_t> notification_count = 0;
  static std::atomic<std::size_t> destroyed_count = 0;
  struct Object : gc_cleanup {
    std::vector<int, gc_allocator<int>> items{1, 2, 3};
    ~Object() override { destroyed_count += items.back() == 3 ? 1 : 0; }
  };
  GC_set_finalize_on_demand(1);
  GC_set_finalizer_notifier([] { ++notification_count; });
  make_weak_batch([] { return new Object; });
  GC_gcollect();
  EXPECT_GT(notification_count, 0U);
  EXPECT_EQ(destroyed_count, 0U);
  EXPECT_TRUE(GC_should_invoke_finalizers());
  GC_invoke_finalizers();
  EXPECT_GE(destroyed_count, kMinCollectedCount);
  GC_set_finalize_on_demand(0);
}

TEST(LibgcFinalization, ContinuesAfterFinalizerLeavesByLongjmp) {
  static std::jmp_buf target;
  static std::size_t finalized_count = 0;
  const auto finalize = [](void*, void*) {
    // NOLINTNEXTLINE(bugprone-unsafe-functions): interpreters raise errors this way.
    if (++finalized_count == 1) std::longjmp(target, 1);
  };
  GC_disable();
  make_weak_batch([&] {
    void* block = GC_malloc(24);
    GC_register_finalizer_no_order(block, finalize, nullptr, nullptr, nullptr);
    return block;
  });
  GC_enable();
  setjmp(target);  // NOLINT(bugprone-unsafe-functions)
  GC_gcollect();
  EXPECT_GE(finalized_count, kMinCollectedCount);
}

TEST(LibgcCollection, CallsCallbacksAndCountsCyclesAndBytes) {
  static thread_local int start_count = 0;
  static std::atomic<int> end_count = 0;
  const GC_word gc_no = GC_get_gc_no();
  const std::size_t total_bytes = GC_get_total_bytes();
  leak_collectable_bytes();
  GC_set_start_callback([] { ++start_count; });
  GC_set_on_collection_event([](GC_EventType event) { end_count += event == GC_EVENT_END; });
  GC_gcollect();
  GC_set_start_callback(nullptr);
  GC_set_on_collection_event(nullptr);
  EXPECT_GE(start_count, 1);
  EXPECT_GE(end_count, 1);
  EXPECT_GT(GC_get_gc_no(), gc_no);
  EXPECT_GT(GC_get_total_bytes(), total_bytes + (16 << 20));
}

TEST(LibgcThreads, RegistrationReturnsWhatLibgcDoes) {
  GC_INIT();
  GC_allow_register_threads();
  static constexpr auto kRegister = [](void*) -> void* {
    GC_stack_base base{};
    EXPECT_EQ(GC_get_stack_base(&base), GC_SUCCESS);
    EXPECT_GT(base.mem_base, static_cast<void*>(&base));
    return reinterpret_cast<void*>(GC_register_my_thread(&base));
  };
  const auto* duplicate = reinterpret_cast<void*>(GC_DUPLICATE);
  EXPECT_EQ(kRegister(nullptr), duplicate);
  std::thread([&] {
    EXPECT_FALSE(GC_thread_is_registered());
    EXPECT_EQ(kRegister(nullptr), reinterpret_cast<void*>(GC_SUCCESS));
    EXPECT_EQ(kRegister(nullptr), duplicate);
    EXPECT_EQ(GC_unregister_my_thread(), GC_SUCCESS);
    EXPECT_FALSE(GC_thread_is_registered());
  }).join();
  pthread_t thread{};
  void* result = nullptr;
  ASSERT_EQ(GC_pthread_create(&thread, nullptr, kRegister, nullptr), 0);
  ASSERT_EQ(GC_pthread_join(thread, &result), 0);
  EXPECT_EQ(result, duplicate);
}

}  // namespace

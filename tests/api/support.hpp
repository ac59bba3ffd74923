// The collector is conservative: a stale word may keep any one block alive. So tests hide their
// pointers, make their blocks on a thread that has ended, and often check a whole batch.
#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <gcmalloc.hpp>
#include <thread>
#include <vector>

inline constexpr std::size_t kBatchSize = 1000;
inline constexpr std::size_t kMinCollectedCount = kBatchSize - 10;

// Pointer-free, or stale pointers in the unused end of its buffer would keep the batch alive.
using WeakBatch = std::vector<gcm_weak, gcm::allocator<gcm_weak>>;

class HiddenPointer {
 public:
  explicit HiddenPointer(const void* pointer)
      : bits_(reinterpret_cast<std::uintptr_t>(pointer) ^ kKey) {}
  [[nodiscard, gnu::noipa]] void* decode() const { return reinterpret_cast<void*>(bits_ ^ kKey); }

 private:
  static constexpr std::uintptr_t kKey = 0x5a5a'3c3c'9696'a5a5;

  std::uintptr_t bits_;
};

// Its registers are gone afterwards, and its frames are cleared.
inline void run_on_new_thread(const auto& body) {
  std::thread([&] {
    [&] [[gnu::noinline]] () { body(); }();
    [] [[gnu::noinline]] () {
      char frames[32768];
      explicit_bzero(frames, sizeof frames);
    }();
  }).join();
}

inline void keep_alive(const void* pointer) { asm volatile("" : : "r"(pointer) : "memory"); }

inline void collect_and_finalize() {
  ASSERT_EQ(gcm_collect(), 0);
  gcm_run_finalizers();
}

inline void leak_bytes(std::size_t bytes) {
  for (std::size_t leaked_bytes = 0; leaked_bytes < bytes; leaked_bytes += 48)
    keep_alive(std::calloc(1, 40));
}

// Weak references to a batch of blocks from `make`.
inline WeakBatch make_weak_batch(const auto& make) {
  WeakBatch batch(kBatchSize);
  run_on_new_thread([&] {
    for (gcm_weak& weak : batch) weak = gcm_weak_make(make());
  });
  return batch;
}

inline std::size_t count_cleared(const WeakBatch& batch) {
  std::size_t cleared_count = 0;
  run_on_new_thread([&] {
    for (const gcm_weak weak : batch) cleared_count += gcm_weak_get(weak) == nullptr ? 1 : 0;
  });
  return cleared_count;
}

inline std::size_t collect_and_count_cleared(const WeakBatch& batch) {
  EXPECT_EQ(gcm_collect(), 0);
  return count_cleared(batch);
}

inline void* allocate_small_block() { return std::calloc(1, 40); }

#define EXPECT_FAILS(call, error) \
  EXPECT_EQ(call, -1);            \
  EXPECT_EQ(errno, error)

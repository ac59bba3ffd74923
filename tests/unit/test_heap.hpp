// A heap beside libc's, and a thread's view of it, for tests that need no interposition.
#pragma once

#include <malloc.h>

#include <cctype>
#include <cstring>
#include <fstream>
#include <string>

#include "gc/quarantine.hpp"
#include "heap/heap.hpp"
#include "platform/linux/mapping_list.hpp"

namespace gcm::test {

struct TestHeap {
  explicit TestHeap(bool poisons = false) : heap(bounds, userfaultfd, poisons) {
    // A later test's heap may have these addresses, so libc must not keep them in what is freed.
    mallopt(M_PERTURB, 0x55);
  }

  [[nodiscard]] Block block_of(const void* pointer) const {
    return heap.page_map().block_at(address_of(pointer)).value();
  }

  [[nodiscard]] bool is_allocated(Address address) const {
    const auto block = heap.page_map().block_at(address);
    return block && !heap.is_free(*block);
  }

  void mark(const void* pointer) { heap.marks().mark(block_of(pointer)); }

  HeapBounds bounds;
  os::Userfaultfd userfaultfd;
  Heap heap;
};

class TestAllocator {
 public:
  explicit TestAllocator(TestHeap& owner) : owner_(owner), cache_(*owner.heap.caches().create()) {}
  ~TestAllocator() { owner_.heap.caches().destroy(cache_); }
  TestAllocator(const TestAllocator&) = delete;
  TestAllocator& operator=(const TestAllocator&) = delete;

  // The call site that later blocks record.
  void set_site(Address site) { site_ = site; }

  template <typename T = void>
  T* allocate(std::size_t size, BlockKind kind = BlockKind::kScanned) {
    if (class_for(size) == kLargeClass) {
      return static_cast<T*>(
          owner_.heap.large_objects().allocate({.size = size, .caller = site_, .kind = kind}));
    }
    const BinIndex bin = bin_of(class_for(size), kind);
    if (cache_.bins[bin].empty() && !owner_.heap.caches().refill(cache_, bin)) return nullptr;
    owner_.heap.caches().report_growth(cache_);
    return static_cast<T*>(cache_.bins[bin].pop(site_));
  }

  // `quarantine` may be null.
  void free(void* pointer, Quarantine* quarantine = nullptr) {
    if (cache_.try_free(owner_.bounds, pointer)) return;
    const Block block = owner_.block_of(pointer);
    if (quarantine != nullptr)
      quarantine->before_free(block, owner_.heap.page_map().get_site_tag(block));
    if (block.entry.is_large()) {
      std::ignore = owner_.heap.large_objects().free(block);
      return;
    }
    const BinIndex bin = bin_of(block.entry.size_class, block.entry.kind);
    owner_.heap.caches().flush_bin(cache_, bin);
    cache_.bins[bin].push(pointer);
  }

  void flush() { owner_.heap.caches().flush(cache_); }
  ThreadCache& cache() { return cache_; }

 private:
  TestHeap& owner_;
  ThreadCache& cache_;
  Address site_ = 0x1000;
};

// Whether the mapping around `address` has had MADV_NOHUGEPAGE.
inline bool forbids_huge_pages(Address address) {
  std::ifstream mappings("/proc/self/smaps");
  bool contains_address = false;
  for (std::string line; std::getline(mappings, line);) {
    if (contains_address && line.starts_with("VmFlags:")) return line.contains(" nh");
    const bool is_field = std::isupper(line.front()) != 0;
    if (!is_field) contains_address = os::Mapping::parse(line).range.contains(address);
  }
  return false;
}

// An address in a form that no scan takes for a pointer.
class Hidden {
 public:
  explicit Hidden(const void* pointer) : product_(address_of(pointer) * 0x9e37'79b9'7f4a'7c15) {}
  [[nodiscard, gnu::noinline]] Address address() const { return product_ * 0xf1de'83e1'9937'733d; }

 private:
  volatile Address product_;
};

// Wipes the pointers that returned calls have left below the stack pointer.
[[gnu::noinline]] inline void clear_stack() {
  std::array<char, 64 * kKiB> dead;
  explicit_bzero(dead.data(), dead.size());
}

}  // namespace gcm::test

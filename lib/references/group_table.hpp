// Per-block state for few of the heap's blocks. It is kept as bits that line up with the mark bits,
// so a pause processes 64 blocks with one AND.
#pragma once

#include <array>
#include <atomic>
#include <bit>
#include <cstdint>
#include <new>
#include <optional>

#include "base/function_ref.hpp"
#include "heap/heap.hpp"
#include "references/pending_list.hpp"

namespace gcm {

// Marks what each word points to.
using MarkWords = FunctionRef<void(std::span<const Address>)>;

inline void flush_words(Vector<Address>& words, MarkWords mark) {
  if (!words.empty()) mark(words);
  words.clear();
}

// The block that contains `pointer`, unless it is in its span's free bitmap.
[[gnu::always_inline]] inline std::optional<Block> find_allocated_block(Heap& heap,
                                                                        const void* pointer) {
  auto block = heap.page_map().block_at(address_of(pointer));
  // In place: a copy would stall on the narrow stores that have just built it.
  if (block && heap.is_free(*block)) block.reset();
  return block;
}

// Forces `address` into a register as a plain pointer, where a pause finds it.
inline void* materialize_pointer(Address address) {
  void* pointer = pointer_to(address);
  asm volatile("" : "+r"(pointer) : : "memory");
  return pointer;
}

template <typename T>
T& get_or_create(T*& pointer) {
  if (pointer == nullptr) [[unlikely]] {
    pointer = new (metadata::allocate(sizeof(T))) T{};
  }
  return *pointer;
}

template <typename T>
T& get_or_create(std::atomic<T*>& pointer) {
  T* value = pointer;
  if (value == nullptr) [[unlikely]] {
    pointer = &get_or_create(value);
  }
  return *value;
}

// The blocks that share one word of mark bits. While a group has no bit set, its span may be
// released and reused, so these fields are stale.
struct BlockGroup : PendingListEntry {
  static constexpr std::size_t kSize = 64;

  template <typename T>
  using Array = std::array<T, kSize>;

  const Relaxed<std::uint64_t>* marks = nullptr;
  Address start = 0;
  std::size_t block_size = 0;

  // Calls `visit(index, block_address)` for each bit of `bits`.
  void for_each_block(std::uint64_t bits, const auto& visit) const {
    for (; bits != 0; bits &= bits - 1) {
      const unsigned index = std::countr_zero(bits);
      visit(index, start + (index * block_size));
    }
  }
};

// Maps blocks to groups, which are never freed. `Group` derives from BlockGroup.
template <typename Group>
class GroupTable : public PendingList<Group> {
 public:
  GroupTable(Heap& heap, Mutex& lock) : PendingList<Group>(lock), heap_(heap) {}

  // These three need no lock.
  [[nodiscard]] bool is_empty() const { return directory_ == nullptr; }
  [[nodiscard]] Group* find_group(const Block& block) const {
    return find_group(block.entry.span, block.index);
  }
  [[nodiscard]] Group* find_group(PageIndex span, std::size_t block_index) const {
    const Directory* directory = directory_;
    if (directory == nullptr) return nullptr;
    const Leaf* leaf = (*directory)[span / kFanOut];
    if (leaf == nullptr) return nullptr;
    const SpanGroups* groups = (*leaf)[span % kFanOut];
    return groups != nullptr ? (*groups)[block_index / BlockGroup::kSize].load() : nullptr;
  }

  // Returns the group of `block`, pending, for the caller to set a bit in.
  Group& prepare_group(const Block& block) {
    Group* group = find_group(block);
    if (group == nullptr) [[unlikely]] {
      group = &create_group(block.entry.span, block.index / BlockGroup::kSize);
    }
    group->block_size = block.range.size();
    group->start = block.range.begin - (block.index % BlockGroup::kSize * group->block_size);
    this->set_pending(*group);
    if (block.entry.cache_bin != kNoBin) [[unlikely]] {
      // Every free in the span then reaches ReferenceProcessor::forget().
      heap_.page_map().disable_fast_free(block);
    }
    return *group;
  }

 private:
  // A radix tree, indexed by a span's first page and a word of its marks.
  static constexpr std::size_t kFanOut = 4096;
  using SpanGroups = std::array<std::atomic<Group*>, kMaxBlocksPerSpan / BlockGroup::kSize>;
  using Leaf = std::array<std::atomic<SpanGroups*>, kFanOut>;
  using Directory = std::array<std::atomic<Leaf*>, kMaxHeapSize / kPageSize / kFanOut>;

  [[gnu::noinline]] Group& create_group(PageIndex span, std::size_t word) {
    Leaf& leaf = get_or_create(get_or_create(directory_)[span / kFanOut]);
    Group& group = get_or_create(get_or_create(leaf[span % kFanOut])[word]);
    group.marks = &heap_.marks().get_bitmap(span)[word];
    this->insert(group);
    return group;
  }

  Heap& heap_;
  std::atomic<Directory*> directory_ = nullptr;
};

}  // namespace gcm

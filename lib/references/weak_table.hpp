#pragma once

#include "references/group_table.hpp"

namespace gcm {

// A weak reference is a value that names a block and its generation. Clearing the block's bit
// invalidates all copies of it.
class WeakTable {
 public:
  // Unique over the life of the process.
  using Generation = std::uint64_t;
  static constexpr Generation kNoGeneration = 0;

  struct Reference {
    // The pointer's offset into the heap, which no scan takes for a pointer. Above the address bits
    // follow its page within its span and its block's index, which spare resolve() the page map.
    std::uint64_t location = 0;
    Generation generation = kNoGeneration;
  };

  WeakTable(Heap& heap, Mutex& lock) : heap_(heap), lock_(lock), groups_(heap, lock) {}

  // Any thread. All zero if `pointer` is in no block.
  [[nodiscard]] Reference create_reference(const void* pointer);

  // Any thread, lock-free. Null once the block has been freed or found unreachable.
  [[nodiscard, gnu::always_inline]] void* resolve(Reference reference) const {
    const std::size_t offset = reference.location & os::kAddressBits;
    // A pause before this line has cleared the bit of a dead block; a later one marks the block.
    void* pointer = materialize_pointer(heap_base_ + offset);
    const PageIndex page = offset >> kPageShift;
    const PageIndex page_in_span = (reference.location >> kPageInSpanShift) & kMaxPageInSpan;
    const std::size_t index = reference.location >> kIndexShift;
    PageIndex span = page - page_in_span;
    if (page_in_span == kMaxPageInSpan) [[unlikely]] {
      span = heap_.page_map().entry(page).span;
    }
    const Group* group = groups_.find_group(span, index);
    if (group == nullptr || (group->referenced & bit_of(index)) == 0) return nullptr;
    const auto* generations = group->generations.load();
    return generations != nullptr &&
                   (*generations)[index % Group::kSize].get() == reference.generation
               ? pointer
               : nullptr;
  }

 private:
  friend class ReferenceProcessor;

  static constexpr unsigned kPageInSpanShift = std::bit_width(os::kAddressBits);
  static constexpr unsigned kIndexShift = 64 - std::bit_width(kMaxBlocksPerSpan - 1);
  // Also stands for all later pages.
  static constexpr PageIndex kMaxPageInSpan = (1 << (kIndexShift - kPageInSpanShift)) - 1;

  struct Group : BlockGroup {
    std::atomic<std::uint64_t> referenced = 0;  // Release stores pair with resolve().
    // Released when a full cycle finds it unused.
    std::atomic<Array<Relaxed<Generation>>*> generations = nullptr;

    void clear_bits(std::uint64_t bits) {
      referenced.store(referenced & ~bits, std::memory_order_release);
    }
  };

  [[nodiscard]] bool contains(const Block& block) const;
  void remove(const Block& block);
  bool resolve_marked_groups(Instant deadline);
  void clear_unmarked();

  Heap& heap_;
  const Address heap_base_ = heap_.page_map().zone().begin;
  Mutex& lock_;
  GroupTable<Group> groups_;
  Generation last_generation_ = kNoGeneration;
};

}  // namespace gcm

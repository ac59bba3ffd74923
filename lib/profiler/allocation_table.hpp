#pragma once

#include <algorithm>
#include <optional>

#include "profiler/basic_types.hpp"
#include "profiler/block_table.hpp"

namespace gcm::leaks {

struct AllocationRecord {
  Range memory;  // Of the size that the program requested.
  StackId stack{};
};

// The stack and the requested size of each allocated block. A block's entry is for the thread that
// owns the block, or one that has stopped the world.
class AllocationTable {
 public:
  // A block without a stack is ignored: it is a root, and never a leak.
  void insert(const Block& block, std::size_t size, std::optional<StackId> stack) {
    entries_[block] = {.owner = stack ? std::to_underlying(*stack) + kFirstStack : kIgnored,
                       .slack = static_cast<std::uint32_t>(
                           std::min<std::size_t>(block.range.size() - size, UINT32_MAX))};
    if (!stack) [[unlikely]] {
      may_have_ignored_blocks_ = true;
    }
  }
  void erase(const Block& block) { entries_[block] = {}; }
  void ignore(const Block& block) {
    may_have_ignored_blocks_ = true;
    if (is_tracked(block)) entries_[block].owner = kIgnored;
  }

  [[nodiscard]] bool may_have_ignored_blocks() const { return may_have_ignored_blocks_; }
  [[nodiscard]] bool is_tracked(const Block& block) const {
    return entries_[block].owner >= kFirstStack;
  }
  [[nodiscard]] bool is_ignored(const Block& block) const {
    return entries_[block].owner == kIgnored;
  }

  // The stack is meaningful only if the block is tracked.
  [[nodiscard]] AllocationRecord describe(const Block& block) const {
    const Entry entry = entries_[block];
    return {.memory = {block.range.begin, block.range.end - entry.slack},
            .stack = static_cast<StackId>(entry.owner - kFirstStack)};
  }

 private:
  static constexpr std::uint32_t kIgnored = 1;
  static constexpr std::uint32_t kFirstStack = 2;

  struct alignas(8) Entry {
    std::uint32_t owner;  // Zero while the block is free.
    std::uint32_t slack;
  };

  BlockTable<Entry> entries_;
  std::atomic<bool> may_have_ignored_blocks_ = false;
};

}  // namespace gcm::leaks

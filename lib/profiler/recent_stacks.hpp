// A cache that avoids unwinding a stack which this thread has had before. From a given stack
// pointer, each return address determines where the next one lies, so a stack is unchanged if the
// slots that held its return addresses still do. Checking them takes only independent loads.
#pragma once

#include <algorithm>
#include <array>

#include "profiler/stack_table.hpp"

namespace gcm::leaks {

// Set-associative, with the most recently used entry of a set first. For one thread.
class RecentStacks {
 public:
  // The origin of an allocation.
  struct Key {
    Address stack_pointer = 0;
    Address caller = 0;
    AllocationFunction function{};
  };

  // Null on a miss.
  [[gnu::always_inline]] const RecordedStack* find(const Key& key) {
    const std::uint64_t tag = compute_tag(key);
    Set& set = get_set(tag);
    for (Entry& entry : set) {
      if (entry.tag != tag || !is_unchanged(entry)) continue;
      if (&entry != set.data()) std::swap(entry, set.front());
      return set.front().stack;
    }
    return nullptr;
  }

  // `stack.slot_offsets` count from `first_slot`.
  void insert(const Key& key, Address first_slot, const RecordedStack& stack) {
    const std::uint64_t tag = compute_tag(key);
    Set& set = get_set(tag);
    std::shift_right(set.begin(), set.end(), 1);
    set.front() = {.tag = tag, .first_slot = first_slot, .stack = &stack};
  }

  // Drops the entries from before StackTable's `epoch`.
  void enter_epoch(std::uint64_t epoch) {
    if (std::exchange(epoch_, epoch) != epoch) [[unlikely]] {
      sets_.fill({});
    }
  }

 private:
  struct Entry {
    std::uint64_t tag = 0;
    Address first_slot = 0;
    const RecordedStack* stack = nullptr;
  };
  // Together they trade misses against 48 KiB for each thread.
  static constexpr unsigned kSetBits = 9;
  using Set = std::array<Entry, 4>;

  static std::uint64_t compute_tag(const Key& key) {
    return (((key.caller * kGoldenRatio) ^ key.stack_pointer) + std::to_underlying(key.function)) *
           kGoldenRatio;
  }
  Set& get_set(std::uint64_t tag) { return sets_[tag >> (64 - kSetBits)]; }

  // Innermost first, so that no slot is read unless its frame exists.
  static bool is_unchanged(const Entry& entry) {
    const std::span returns = entry.stack->returns;
    const std::uint32_t* offsets = entry.stack->slot_offsets.data();
#pragma GCC unroll 4
    for (std::size_t index = 0; index < returns.size(); ++index) {
      if (*pointer_to<Address>(entry.first_slot + offsets[index]) != returns[index]) return false;
    }
    return true;
  }

  std::uint64_t epoch_ = 0;
  std::array<Set, 1 << kSetBits> sets_;
};

}  // namespace gcm::leaks

#include "profiler/stack_table.hpp"

#include <algorithm>
#include <bit>
#include <memory>
#include <ranges>

#include "platform/linux/clock.hpp"
#include "platform/linux/syscall.hpp"

namespace gcm::leaks {
namespace {

constexpr std::size_t kInitialIndexSize = 256;

// The multiplications are independent, so a deep stack costs about two cycles a frame.
std::uint64_t hash_stack(std::span<const Address> returns) {
  std::uint64_t hash = returns.size();
  for (const Address address : returns) hash = std::rotl(hash, 23) + (address * kGoldenRatio);
  return std::rotl((hash ^ (hash >> 32)) * kGoldenRatio, 32);
}

// The time tells a process from one that it replaced with exec, or whose id it reuses.
std::uint64_t create_origin() {
  return (static_cast<std::uint64_t>(os::process_id()) << 40) ^
         os::now().time_since_epoch().count();
}

}  // namespace

// The arrays of `stack` follow it in the same allocation.
struct StackTable::Entry {
  std::uint64_t hash;
  std::atomic<std::uint64_t> checked_in_epoch;
  RecordedStack stack;
};

// Open addressing, at most half full. Slots are filled once and never emptied.
struct StackTable::Index {
  // The first entry for these addresses that is acceptable, or null.
  Entry* find(const RecordedStack& key, std::uint64_t hash, const auto& acceptable) const {
    for (std::size_t position = hash;; ++position) {
      // Acquire pairs with the release in insert().
      Entry* entry = slots[position & (slots.size() - 1)].load(std::memory_order_acquire);
      if (entry == nullptr ||
          (entry->hash == hash && entry->stack.function == key.function &&
           std::ranges::equal(entry->stack.returns, key.returns) && acceptable(*entry))) {
        return entry;
      }
    }
  }

  void insert(Entry* entry) {
    std::size_t position = entry->hash;
    while (slots[position & (slots.size() - 1)] != nullptr) ++position;
    slots[position & (slots.size() - 1)].store(entry, std::memory_order_release);
  }

  Vector<std::atomic<Entry*>> slots;
  Index* previous;  // Kept, since a reader may still be in it.
};

StackTable::StackTable() : origin_(create_origin()) { grow_index(); }

StackTable::~StackTable() {
  for (Entry* entry : entries_) metadata::release(entry);
  for (Index* index = index_; index != nullptr;) {
    Index* previous = index->previous;
    std::destroy_at(index);
    metadata::release(std::exchange(index, previous));
  }
}

const RecordedStack& StackTable::intern(std::span<const Address> returns,
                                        AllocationFunction function,
                                        std::span<const std::uint32_t> slot_offsets) {
  const RecordedStack key{
      .function = function, .returns = returns, .slot_offsets = slot_offsets, .modules = {}};
  const std::uint64_t hash = hash_stack(returns);
  const std::uint64_t epoch = epoch_;
  const Entry* entry = index_.load()->find(
      key, hash, [epoch](const Entry& found) { return found.checked_in_epoch == epoch; });
  return entry != nullptr ? entry->stack : intern_slow_path(key, hash);
}

const RecordedStack& StackTable::intern_slow_path(const RecordedStack& key, std::uint64_t hash) {
  const MutexLock locked(lock_);
  Entry* entry = index_.load()->find(
      key, hash, [this](const Entry& found) { return still_describes_process(found); });
  if (entry == nullptr) {
    if (2 * entries_.size() >= index_.load()->slots.size()) grow_index();
    entry = entries_.emplace_back(create_entry(key, hash));
    index_.load()->insert(entry);
  }
  entry->checked_in_epoch = epoch_.load();
  return entry->stack;
}

bool StackTable::still_describes_process(const Entry& entry) {
  if (entry.stack.origin != origin_) return false;
  Vector<ModuleId> modules(entry.stack.returns.size());
  modules_.identify(entry.stack.returns, modules);
  return std::ranges::equal(modules, entry.stack.modules);
}

StackTable::Entry* StackTable::create_entry(const RecordedStack& key, std::uint64_t hash) {
  const std::size_t depth = key.returns.size();
  auto* entry = static_cast<Entry*>(metadata::allocate(sizeof(Entry) + key.returns.size_bytes() +
                                                       key.slot_offsets.size_bytes() +
                                                       (depth * sizeof(ModuleId))));
  auto* returns = reinterpret_cast<Address*>(entry + 1);
  auto* slot_offsets =
      reinterpret_cast<std::uint32_t*>(std::ranges::copy(key.returns, returns).out);
  auto* modules =
      reinterpret_cast<ModuleId*>(std::ranges::copy(key.slot_offsets, slot_offsets).out);
  modules_.identify(key.returns, {modules, depth});
  return new (entry) Entry{.hash = hash,
                           .checked_in_epoch = epoch_.load(),
                           .stack = {.id = static_cast<StackId>(entries_.size()),
                                     .function = key.function,
                                     .returns = {returns, depth},
                                     .slot_offsets = {slot_offsets, key.slot_offsets.size()},
                                     .modules = {modules, depth},
                                     .origin = origin_}};
}

void StackTable::grow_index() {
  Index* previous = index_;
  const std::size_t size = previous != nullptr ? 2 * previous->slots.size() : kInitialIndexSize;
  auto* index = new (metadata::allocate(sizeof(Index)))
      Index{.slots = Vector<std::atomic<Entry*>>(size), .previous = previous};
  for (Entry* entry : entries_) index->insert(entry);
  index_ = index;
}

const RecordedStack& StackTable::get_stack(StackId id) {
  const MutexLock locked(lock_);
  return entries_[std::to_underlying(id)]->stack;
}

bool StackTable::precedes(StackId left, StackId right) {
  const auto get_offsets = [this](const RecordedStack& stack) {
    return std::views::iota(std::size_t{0}, stack.returns.size()) | std::views::reverse |
           std::views::transform([this, &stack](std::size_t depth) {
             return stack.returns[depth] - modules_.get_bias(stack.modules[depth]);
           });
  };
  return std::ranges::lexicographical_compare(get_offsets(get_stack(left)),
                                              get_offsets(get_stack(right)));
}

void StackTable::after_dlclose() {
  const MutexLock locked(lock_);
  modules_.forget_addresses();
  ++epoch_;
}

void StackTable::after_fork_in_child() {
  const MutexLock locked(lock_);
  origin_ = create_origin();
  ++epoch_;
}

}  // namespace gcm::leaks

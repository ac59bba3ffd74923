#include "references/finalizer_table.hpp"

#include <bit>
#include <utility>

namespace gcm {

void FinalizerTable::Group::for_each_root(std::uint64_t block_bits, std::uint64_t data_bits,
                                          const auto& visit) const {
  for_each_block(block_bits, [&](unsigned, Address block) { visit(block); });
  for_each_block(data_bits, [&](unsigned index, Address) {
    visit(address_of((*registrations)[index].finalizer.data));
  });
}

void FinalizerTable::clear_bit(Group& group, std::uint64_t bit) {
  GCM_DCHECK(lock_.is_locked() && (group.registered & group.ready) == 0);
  if ((group.ready & bit) != 0) ready_count_.set(ready_count_.get() - 1);
  group.registered &= ~bit;
  group.ready &= ~bit;
  group.ordered &= ~bit;
  group.with_data &= ~bit;
  group.with_unmarked_data &= ~bit;
}

std::optional<Finalizer> FinalizerTable::exchange(const void* pointer, Finalizer finalizer,
                                                  FinalizerOrder order) {
  const MutexLock locked(lock_);
  const auto block = find_allocated_block(heap_, pointer);
  if (!block) return std::nullopt;
  if (finalizer.function == nullptr && !contains(*block)) return Finalizer{};
  Group& group = groups_.prepare_group(*block);
  const std::uint64_t bit = bit_of(block->index);
  Registration& entry = get_or_create(group.registrations)[block->index % Group::kSize];
  Finalizer replaced;
  if (((group.registered | group.ready) & bit) != 0) {
    replaced = {entry.finalizer.function, materialize_pointer(address_of(entry.finalizer.data))};
    clear_bit(group, bit);
  }
  if (finalizer.function == nullptr) return replaced;
  entry = {const_cast<void*>(pointer), finalizer};
  group.registered |= bit;
  if (order == FinalizerOrder::kOrdered) group.ordered |= bit;
  if (heap_.page_map().range().contains(address_of(finalizer.data) & os::kAddressBits)) {
    group.with_data |= bit;
    group.with_unmarked_data |= bit;
  }
  return replaced;
}

FinalizerTable::Registration FinalizerTable::take_ready() {
  const MutexLock locked(lock_);
  for (; !ready_groups_.empty(); ready_groups_.pop_back()) {
    Group& group = *ready_groups_.back();
    if (group.ready != 0) {
      const unsigned index = std::countr_zero(group.ready);
      const auto [pointer, finalizer] = (*group.registrations)[index];
      clear_bit(group, bit_of(index));
      return {materialize_pointer(address_of(pointer)),
              {finalizer.function, materialize_pointer(address_of(finalizer.data))}};
    }
    group.is_in_ready_groups = false;
  }
  GCM_DCHECK(ready_count_.get() == 0);
  return {};
}

bool FinalizerTable::contains(const Block& block) const {
  const Group* group = groups_.find_group(block);
  return group != nullptr && ((group->registered | group->ready) & bit_of(block.index)) != 0;
}

void FinalizerTable::remove(const Block& block) {
  if (Group* group = groups_.find_group(block)) clear_bit(*group, bit_of(block.index));
}

bool FinalizerTable::take_unmarked_roots(Instant deadline, MarkWords mark) {
  if (groups_.is_empty()) return true;
  Vector<Address> roots;
  return groups_.filter_pending(
      deadline,
      [&](Group& group, bool were_marks_cleared) {
        if ((group.registered | group.ready) == 0) {
          if (were_marks_cleared && group.registrations != nullptr)
            metadata::release(std::exchange(group.registrations, nullptr));
          return false;
        }
        if (were_marks_cleared) group.with_unmarked_data = group.with_data;
        const std::uint64_t unmarked = ~group.marks->get();
        group.for_each_root(group.ready & unmarked, std::exchange(group.with_unmarked_data, 0),
                            [&](Address root) { roots.push_back(root); });
        return (group.registered & unmarked) != 0;
      },
      [&] { flush_words(roots, mark); });
}

void FinalizerTable::for_each_root_address(FunctionRef<void(Address)> visit) const {
  GCM_DCHECK(lock_.is_locked());
  for (const Group* group : groups_.get_all())
    group->for_each_root(group->ready, group->with_data, visit);
}

Vector<Address> FinalizerTable::list_unmarked_ordered() const {
  const MutexLock locked(lock_);
  Vector<Address> blocks;
  for (const Group* group : groups_.get_pending()) {
    group->for_each_block(group->ordered & ~group->marks->get(),
                          [&](unsigned, Address block) { blocks.push_back(block); });
  }
  return blocks;
}

bool FinalizerTable::enqueue_unmarked() {
  const MutexLock locked(lock_);
  std::size_t count = 0;
  for (Group* group : groups_.get_pending()) {
    const std::uint64_t unmarked = group->registered & ~group->marks->get();
    if (unmarked == 0) continue;
    group->registered &= ~unmarked;
    group->ready |= unmarked;
    count += std::popcount(unmarked);
    if (!std::exchange(group->is_in_ready_groups, true)) ready_groups_.push_back(group);
  }
  ready_count_.set(ready_count_.get() + count);
  return count != 0;
}

}  // namespace gcm

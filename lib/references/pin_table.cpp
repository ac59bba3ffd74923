#include "references/pin_table.hpp"

#include <utility>

namespace gcm {

bool PinTable::pin(const void* pointer) {
  const MutexLock locked(lock_);
  const auto block = find_allocated_block(heap_, pointer);
  if (!block) return false;
  Group& group = groups_.prepare_group(*block);
  std::size_t& count = get_or_create(group.counts)[block->index % Group::kSize];
  count = (group.pinned & bit_of(block->index)) != 0 ? count + 1 : 1;
  group.pinned |= bit_of(block->index);
  return true;
}

bool PinTable::unpin(const void* pointer) {
  const MutexLock locked(lock_);
  const auto block = find_allocated_block(heap_, pointer);
  if (!block || !contains(*block)) return false;
  if (--(*groups_.find_group(*block)->counts)[block->index % Group::kSize] == 0) remove(*block);
  return true;
}

bool PinTable::contains(const Block& block) const {
  const Group* group = groups_.find_group(block);
  return group != nullptr && (group->pinned & bit_of(block.index)) != 0;
}

void PinTable::remove(const Block& block) {
  GCM_DCHECK(lock_.is_locked());
  if (Group* group = groups_.find_group(block)) group->pinned &= ~bit_of(block.index);
}

bool PinTable::take_unmarked_roots(Instant deadline, MarkWords mark) {
  if (groups_.is_empty()) return true;
  Vector<Address> roots;
  return groups_.filter_pending(
      deadline,
      [&](Group& group, bool were_marks_cleared) {
        if (group.pinned != 0) {
          group.for_each_block(group.pinned & ~group.marks->get(),
                               [&](unsigned, Address block) { roots.push_back(block); });
        } else if (were_marks_cleared && group.counts != nullptr) {
          metadata::release(std::exchange(group.counts, nullptr));
        }
        return false;
      },
      [&] { flush_words(roots, mark); });
}

void PinTable::for_each_root_address(FunctionRef<void(Address)> visit) const {
  GCM_DCHECK(lock_.is_locked());
  for (const Group* group : groups_.get_all())
    group->for_each_block(group->pinned, [&](unsigned, Address block) { visit(block); });
}

}  // namespace gcm

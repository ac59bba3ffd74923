#include "references/weak_table.hpp"

namespace gcm {

WeakTable::Reference WeakTable::create_reference(const void* pointer) {
  const MutexLock locked(lock_);
  const auto block = find_allocated_block(heap_, pointer);
  if (!block) return {};
  Group& group = groups_.prepare_group(*block);
  Relaxed<Generation>& generation = get_or_create(group.generations)[block->index % Group::kSize];
  if (const std::uint64_t bits = group.referenced; (bits & bit_of(block->index)) == 0) {
    generation.set(++last_generation_);
    group.referenced.store(bits | bit_of(block->index), std::memory_order_release);
  }
  const std::size_t offset = address_of(pointer) - heap_base_;
  const std::uint64_t page_in_span =
      std::min<PageIndex>((offset >> kPageShift) - block->entry.span, kMaxPageInSpan);
  return {.location = offset | (page_in_span << kPageInSpanShift) | (block->index << kIndexShift),
          .generation = generation.get()};
}

bool WeakTable::contains(const Block& block) const {
  const Group* group = groups_.find_group(block);
  return group != nullptr && (group->referenced & bit_of(block.index)) != 0;
}

void WeakTable::remove(const Block& block) {
  GCM_DCHECK(lock_.is_locked());
  if (Group* group = groups_.find_group(block)) group->clear_bits(bit_of(block.index));
}

bool WeakTable::resolve_marked_groups(Instant deadline) {
  if (groups_.is_empty()) return true;
  return groups_.filter_pending(
      deadline,
      [](Group& group, bool were_marks_cleared) {
        if (group.referenced != 0) return (group.referenced & ~group.marks->get()) != 0;
        if (were_marks_cleared && group.generations != nullptr)
          metadata::release(group.generations.exchange(nullptr));
        return false;
      },
      [] {});
}

void WeakTable::clear_unmarked() {
  GCM_DCHECK(lock_.is_locked());
  for (Group* group : groups_.get_pending()) group->clear_bits(~group->marks->get());
}

}  // namespace gcm

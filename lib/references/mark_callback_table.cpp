#include "references/mark_callback_table.hpp"

#include <utility>

namespace gcm {

void MarkCallbackTable::register_block(const void* block, std::uint8_t tag) {
  GCM_DCHECK(callbacks_ != nullptr);
  const MutexLock locked(lock_);
  const Block found = *heap_.page_map().block_at(address_of(block));
  Group& group = groups_.prepare_group(found);
  group.tags[found.index % Group::kSize] = tag;
  group.registered |= bit_of(found.index);
}

bool MarkCallbackTable::contains(const Block& block) const {
  const Group* group = groups_.find_group(block);
  return group != nullptr && (group->registered & bit_of(block.index)) != 0;
}

std::optional<std::uint8_t> MarkCallbackTable::find_tag(const Block& block) const {
  const Group* group = groups_.find_group(block);
  if (group == nullptr) return std::nullopt;
  const MutexLock locked(lock_);
  if (!contains(block)) return std::nullopt;
  return group->tags[block.index % Group::kSize];
}

void MarkCallbackTable::remove(const Block& block) {
  GCM_DCHECK(lock_.is_locked());
  if (Group* group = groups_.find_group(block)) group->registered &= ~bit_of(block.index);
}

bool MarkCallbackTable::push(Range range) const {
  if (visitor_ == nullptr) return false;
  const Range heap = heap_.page_map().range();
  for (Address slot = align_up(range.begin, sizeof(Address)); slot + sizeof(Address) <= range.end;
       slot += sizeof(Address)) {
    const std::uint64_t word = os::racy_word_at(slot);
    if (heap.contains(word)) (*visitor_)(word);
  }
  return true;
}

void MarkCallbackTable::on_pause_begin() {
  are_roots_pushed_ = false;
  untraced_groups_.clear();
  for (Group* group : groups_.get_all()) {
    group->untraced = group->registered;
    if (group->untraced != 0) untraced_groups_.push_back(group);
  }
}

void MarkCallbackTable::trace_marked_blocks(Group& group, std::uint64_t bits) {
  bits &= group.untraced & group.registered;
  group.untraced &= ~bits;
  group.for_each_block(bits, [&](unsigned index, Address block) {
    callbacks_.load()->trace_block(pointer_to(block), group.tags[index]);
  });
}

// No lock is held: the world is stopped, and a callback may call free().
bool MarkCallbackTable::run_callbacks(MarkWords mark) {
  const CycleCallbacks* callbacks = callbacks_;
  if (callbacks == nullptr) return false;
  Vector<Address> words;
  const auto append_word = [&](std::uint64_t word) { words.push_back(word); };
  const WordVisitor visitor = append_word;
  visitor_ = &visitor;
  if (!std::exchange(are_roots_pushed_, true)) callbacks->push_roots();
  std::erase_if(untraced_groups_, [this](Group* group) {
    trace_marked_blocks(*group, group->marks->get());
    return group->untraced == 0;
  });
  // Follows pointers between registered blocks now, or a list of them would take a call for each.
  // NOLINTNEXTLINE(modernize-loop-convert): `words` grows.
  for (std::size_t index = 0; index < words.size() && !untraced_groups_.empty(); ++index) {
    const auto block = heap_.page_map().block_at(words[index]);
    if (Group* group = block ? groups_.find_group(*block) : nullptr)
      trace_marked_blocks(*group, bit_of(block->index));
  }
  visitor_ = nullptr;
  const bool has_words = !words.empty();
  flush_words(words, mark);
  return has_words;
}

void MarkCallbackTable::trace_block(const Block& block, WordVisitor visit) {
  const auto tag = find_tag(block);
  if (!tag) return;
  visitor_ = &visit;
  callbacks_.load()->trace_block(pointer_to(block.range.begin), *tag);
  visitor_ = nullptr;
}

void MarkCallbackTable::remove_unmarked() {
  GCM_DCHECK(lock_.is_locked());
  for (Group* group : untraced_groups_) group->registered &= group->marks->get();
}

}  // namespace gcm

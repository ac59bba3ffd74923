#include "references/reference_processor.hpp"

#include "references/layout_table.hpp"

namespace gcm {

bool ReferenceProcessor::in_use() const {
  return !pins_.groups_.is_empty() || !weak_references_.groups_.is_empty() ||
         !short_links_.is_empty() || !long_links_.is_empty() || !finalizers_.groups_.is_empty() ||
         !mark_callbacks_.groups_.is_empty();
}

void ReferenceProcessor::forget(const Block& block) {
  const auto has_group = [&](const auto&... tables) {
    return ((tables.groups_.find_group(block) != nullptr) || ...);
  };
  if (!has_group(pins_, weak_references_, finalizers_, mark_callbacks_)) return;
  const MutexLock locked(lock_);
  pins_.remove(block);
  weak_references_.remove(block);
  finalizers_.remove(block);
  mark_callbacks_.remove(block);
}

void ReferenceProcessor::on_cycle_begin() {
  if (const CycleCallbacks* callbacks = mark_callbacks_.callbacks_) callbacks->on_cycle_begin();
}

void ReferenceProcessor::on_cycle_end(bool is_completed) {
  short_links_.erase_ended();
  long_links_.erase_ended();
  if (const CycleCallbacks* callbacks = mark_callbacks_.callbacks_)
    callbacks->on_cycle_end(is_completed);
}

void ReferenceProcessor::on_marks_cleared() {
  const MutexLock locked(lock_);
  pins_.groups_.on_marks_cleared();
  weak_references_.groups_.on_marks_cleared();
  short_links_.list_.on_marks_cleared();
  long_links_.list_.on_marks_cleared();
  finalizers_.groups_.on_marks_cleared();
}

bool ReferenceProcessor::take_unmarked_roots(Instant deadline, MarkWords mark) {
  return pins_.take_unmarked_roots(deadline, mark) &&
         finalizers_.take_unmarked_roots(deadline, mark) &&
         weak_references_.resolve_marked_groups(deadline) &&
         short_links_.resolve_marked_links(deadline) && long_links_.resolve_marked_links(deadline);
}

void ReferenceProcessor::for_each_root_address(FunctionRef<void(Address)> visit) {
  const MutexLock locked(lock_);
  pins_.for_each_root_address(visit);
  finalizers_.for_each_root_address(visit);
}

bool ReferenceProcessor::is_annotated(const Block& block) const {
  return pins_.contains(block) || weak_references_.contains(block) || finalizers_.contains(block) ||
         mark_callbacks_.contains(block);
}

void ReferenceProcessor::for_each_link_address(FunctionRef<void(Address)> visit) const {
  short_links_.for_each_address(visit);
  long_links_.for_each_address(visit);
}

void ReferenceProcessor::clear_weak_references() {
  const MutexLock locked(lock_);
  weak_references_.clear_unmarked();
  short_links_.clear_unmarked_targets();
}

void ReferenceProcessor::for_each_word_of_unmarked_ordered(FunctionRef<void(std::uint64_t)> visit) {
  const PageMap& page_map = heap_.page_map();
  for (const Address address : finalizers_.list_unmarked_ordered()) {
    const Block block = *page_map.block_at(address);
    // A pointer of a block to itself does not count, or its finalizer could never run.
    const auto visit_unless_self = [&](std::uint64_t word) {
      const Address target = word & os::kAddressBits;
      if (page_map.range().contains(target) && !block.range.contains(target)) visit(word);
    };
    if (!holds_pointers(block.entry.kind)) {
      mark_callbacks_.trace_block(block, visit_unless_self);
    } else if (block.entry.kind == BlockKind::kTyped) {
      LayoutTable::for_each_pointer_word(block.range, block.range, visit_unless_self);
    } else {
      for (Address slot = block.range.begin; slot < block.range.end; slot += sizeof(Address))
        visit_unless_self(os::racy_word_at(slot));
    }
  }
}

void ReferenceProcessor::drop_links_in_garbage() {
  const MutexLock locked(lock_);
  long_links_.clear_unmarked_targets();
  long_links_.end_unmarked_slots();
  short_links_.end_unmarked_slots();
  mark_callbacks_.remove_unmarked();
}

}  // namespace gcm

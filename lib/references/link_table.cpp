#include "references/link_table.hpp"

namespace gcm {

LinkTable::Link* LinkTable::find_link(void** slot) {
  GCM_DCHECK(lock_.is_locked());
  const auto found = links_by_slot_.find(address_of(slot));
  return found != links_by_slot_.end() && found->second.target != 0 ? &found->second : nullptr;
}

bool LinkTable::assign_link(Address slot, Address target) {
  GCM_DCHECK(target != 0);
  const auto [position, is_new] = links_by_slot_.try_emplace(slot);
  Link& link = position->second;
  link.slot = slot;
  is_new ? list_.insert(link) : list_.set_pending(link);
  return std::exchange(link.target, target) != 0;
}

void LinkTable::erase_link(Link& link) {
  list_.erase(link);
  links_by_slot_.erase(Address{link.slot});
}

bool LinkTable::link(void** slot, const void* target) {
  const MutexLock locked(lock_);
  if (!was_used_) was_used_ = true;
  return assign_link(address_of(slot), address_of(target));
}

bool LinkTable::unlink(void** slot) {
  const MutexLock locked(lock_);
  Link* link = find_link(slot);
  if (link != nullptr) erase_link(*link);
  return link != nullptr;
}

LinkTable::MoveResult LinkTable::move(void** slot, void** new_slot) {
  const MutexLock locked(lock_);
  Link* link = find_link(slot);
  if (link == nullptr) return MoveResult::kNotFound;
  if (slot == new_slot) return MoveResult::kMoved;
  if (find_link(new_slot) != nullptr) return MoveResult::kDuplicate;
  assign_link(address_of(new_slot), link->target);
  erase_link(*link);
  return MoveResult::kMoved;
}

bool LinkTable::is_unmarked(Address address) const {
  const auto block = heap_.page_map().block_at(address);
  return block ? !heap_.marks().is_marked(*block) : heap_.page_map().range().contains(address);
}

bool LinkTable::resolve_marked_links(Instant deadline) {
  if (is_empty()) return true;
  return list_.filter_pending(
      deadline,
      [this](const Link& link, bool) { return is_unmarked(link.target) || is_unmarked(link.slot); },
      [] {});
}

void LinkTable::clear_unmarked_targets() {
  GCM_DCHECK(lock_.is_locked());
  for (Link* link : list_.get_pending()) {
    if (!is_unmarked(link->target)) continue;
    *pointer_to<void*>(link->slot) = nullptr;
    link->target = 0;
    ended_slots_.push_back(link->slot);
  }
}

void LinkTable::end_unmarked_slots() {
  GCM_DCHECK(lock_.is_locked());
  for (Link* link : list_.get_pending()) {
    if (link->target == 0 || !is_unmarked(link->slot)) continue;
    link->target = 0;
    ended_slots_.push_back(link->slot);
  }
}

void LinkTable::erase_ended() {
  constexpr std::size_t kBatchSize = 256;
  for (bool is_done = is_empty(); !is_done;) {
    const MutexLock locked(lock_);
    for (std::size_t count = 0; count < kBatchSize && !ended_slots_.empty(); ++count) {
      const auto found = links_by_slot_.find(ended_slots_.back());
      if (found != links_by_slot_.end() && found->second.target == 0) erase_link(found->second);
      ended_slots_.pop_back();
    }
    is_done = ended_slots_.empty();
  }
}

void LinkTable::for_each_address(FunctionRef<void(Address)> visit) const {
  for (const Link* link : list_.get_all()) {
    if (link->target == 0) continue;
    visit(link->slot);
    visit(link->target);
  }
}

}  // namespace gcm

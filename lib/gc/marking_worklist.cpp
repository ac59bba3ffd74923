#include "gc/marking_worklist.hpp"

#include <algorithm>
#include <utility>

#include "heap/metadata_allocator.hpp"

namespace gcm {
namespace {

template <typename Node>
Node* pop_or_allocate(Node*& unused) {
  if (unused == nullptr) return static_cast<Node*>(metadata::allocate(sizeof(Node)));
  return std::exchange(unused, unused->next);
}

template <typename Node>
void release_all(Node*& list) {
  while (list != nullptr) metadata::release(std::exchange(list, list->next));
}

}  // namespace

MarkingWorklist::~MarkingWorklist() {
  clear();
  release_all(unused_packets_);
  release_all(unused_locals_);
}

void MarkingWorklist::open() {
  const MutexLock locked(lock_);
  is_open_ = true;
}

void MarkingWorklist::close() {
  {
    const MutexLock locked(lock_);
    is_open_ = false;
    is_work_requested_ = false;
  }
  notify_waiters();
  for (std::uint32_t event_count = event_count_; marker_count_ != 0; event_count = event_count_) {
    if (os::spin_until([this] { return marker_count_ == 0; }, 30us)) break;
    ++waiter_count_;
    os::futex_wait(event_count_, event_count);
    --waiter_count_;
  }
}

MarkingWorklist::Local* MarkingWorklist::join(bool as_coordinator) {
  const MutexLock locked(lock_);
  if (!as_coordinator && !is_open_) return nullptr;
  ++marker_count_;
  return pop_or_allocate(unused_locals_);
}

void MarkingWorklist::leave(Local* local) {
  bool was_last = false;
  {
    const MutexLock locked(lock_);
    local->next = std::exchange(unused_locals_, local);
    was_last = --marker_count_ == 0;
  }
  if (was_last) notify_waiters();
}

void MarkingWorklist::publish(std::span<const WorkItem> items) {
  if (items.empty()) return;
  {
    const MutexLock locked(lock_);
    while (!items.empty()) {
      Packet* packet = pop_or_allocate(unused_packets_);
      packet->count = std::min(items.size(), kPacketSize);
      std::ranges::copy(items.first(packet->count), packet->items.begin());
      packet->next = std::exchange(full_, packet);
      items = items.subspan(packet->count);
    }
    has_work_.store(true, std::memory_order_relaxed);
    is_work_requested_.store(false, std::memory_order_relaxed);
  }
  notify_waiters();
}

std::size_t MarkingWorklist::take(WorkItem* items) {
  const MutexLock locked(lock_);
  if (full_ == nullptr) return 0;
  Packet* packet = std::exchange(full_, full_->next);
  has_work_.store(full_ != nullptr, std::memory_order_relaxed);
  std::copy_n(packet->items.begin(), packet->count, items);
  packet->next = std::exchange(unused_packets_, packet);
  return packet->count;
}

void MarkingWorklist::clear() {
  const MutexLock locked(lock_);
  release_all(full_);
  has_work_ = false;
}

bool MarkingWorklist::is_finished() {
  const MutexLock locked(lock_);
  return full_ == nullptr && marker_count_ == 0;
}

void MarkingWorklist::wait_for_work(Instant deadline) {
  const std::uint32_t event_count = event_count_;
  if (has_work() && is_open()) return;
  is_work_requested_.store(true, std::memory_order_relaxed);
  if (os::spin_until([&] { return event_count_ != event_count; },
                     std::min<Duration>(deadline - os::now(), 30us)))
    return;
  ++waiter_count_;
  os::futex_wait(event_count_, event_count, deadline);
  --waiter_count_;
}

void MarkingWorklist::notify_waiters() {
  ++event_count_;
  if (waiter_count_ != 0) os::futex_wake(event_count_);
}

}  // namespace gcm

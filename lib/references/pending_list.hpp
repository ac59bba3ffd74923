#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>

#include "base/check.hpp"
#include "base/mutex.hpp"
#include "heap/metadata_allocator.hpp"
#include "platform/linux/clock.hpp"

namespace gcm {

struct PendingListEntry {
  std::uint32_t list_index = 0;
  std::uint32_t mark_epoch = 0;  // The list's epoch at the last visit by filter_pending().
};

// All entries of a table, partitioned into resolved and pending ones. An entry is resolved once
// its blocks are marked. Marks are only set until the next full cycle, so a pause has to examine
// the pending entries only. `lock` guards the list and its entries.
template <typename Entry>
class PendingList {
 public:
  explicit PendingList(Mutex& lock) : lock_(lock) {}

  [[nodiscard]] std::span<Entry* const> get_all() const { return entries_; }
  [[nodiscard]] std::span<Entry* const> get_pending() const {
    return get_all().subspan(resolved_count_);
  }

  // The new entry is pending.
  void insert(Entry& entry) {
    GCM_DCHECK(lock_.is_locked());
    entry.list_index = entries_.size();
    entry.mark_epoch = mark_epoch_;
    entries_.push_back(&entry);
  }

  // Moves the last entry to the index of `entry` if that is pending.
  void erase(Entry& entry) {
    set_pending(entry);
    swap_entries(entry.list_index, entries_.size() - 1);
    entries_.pop_back();
  }

  void set_pending(Entry& entry) {
    GCM_DCHECK(lock_.is_locked() && entries_[entry.list_index] == &entry);
    if (entry.list_index < resolved_count_) swap_entries(entry.list_index, --resolved_count_);
  }

  void on_marks_cleared() {
    GCM_DCHECK(lock_.is_locked());
    resolved_count_ = 0;
    ++mark_epoch_;
  }

  // Takes the lock for each batch of pending entries, and resolves those for which
  // `stays_pending(entry, were_marks_cleared)` is false. `after_batch()` runs without the lock.
  // Entries that other threads change meanwhile may be skipped. False if `deadline` passed first.
  bool filter_pending(Instant deadline, const auto& stays_pending, const auto& after_batch) {
    for (std::size_t index = 0, end = SIZE_MAX;;) {
      {
        const MutexLock locked(lock_);
        index = std::max(index, resolved_count_);
        end = std::min(end, entries_.size());
        if (index >= end) return true;
        if (deadline != kNever && os::now() >= deadline) return false;
        for (const std::size_t limit = std::min(index + kBatchSize, end); index < limit; ++index) {
          Entry& entry = *entries_[index];
          if (!stays_pending(entry, std::exchange(entry.mark_epoch, mark_epoch_) != mark_epoch_))
            swap_entries(index, resolved_count_++);
        }
      }
      after_batch();
    }
  }

 private:
  // Entries for each acquisition of the lock. More would block the program's calls for longer.
  static constexpr std::size_t kBatchSize = 64;

  void swap_entries(std::size_t first, std::size_t second) {
    std::swap(entries_[first], entries_[second]);
    entries_[first]->list_index = first;
    entries_[second]->list_index = second;
  }

  Mutex& lock_;
  Vector<Entry*> entries_;
  std::size_t resolved_count_ = 0;
  std::uint32_t mark_epoch_ = 0;
};

}  // namespace gcm

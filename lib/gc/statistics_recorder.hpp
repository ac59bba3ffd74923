#pragma once

#include <algorithm>

#include "base/mutex.hpp"
#include "gc/policy/cycle_plan.hpp"
#include "gc/statistics.hpp"
#include "heap/metadata_allocator.hpp"

namespace gcm {

// The counts and times of Statistics. Any thread.
class StatisticsRecorder {
 public:
  [[nodiscard]] Statistics get() {
    const MutexLock locked(lock_);
    return statistics_;
  }

  void update(const auto& change) {
    const MutexLock locked(lock_);
    change(statistics_);
  }

  void add_cycle(const CycleResult& result) {
    const MutexLock locked(lock_);
    statistics_.collector_time += result.marking + result.fixed_cost + result.other_cost;
    if (!result.status) {
      ++statistics_.aborted_cycles;
      statistics_.why_last_abandoned = statistics_.why_not_reclaiming =
          intern(result.status.error());
      return;
    }
    ++(result.kind == CycleKind::kFull ? statistics_.full_cycles : statistics_.minor_cycles);
    statistics_.concurrent_cycles += result.was_concurrent ? 1 : 0;
    statistics_.snapshot_cycles += result.strategy == Strategy::kSnapshot ? 1 : 0;
    statistics_.why_not_reclaiming = nullptr;
  }

  Mutex& lock() { return lock_; }

 private:
  // From here on, messages leave out their values, so that their number stays bounded.
  static constexpr std::size_t kMaxDetailedMessages = 256;

  struct Message {
    AbortReason reason;
    AbortReason::Message text;
    Message* next;
  };

  const char* intern(AbortReason reason) {
    if (message_count_ >= kMaxDetailedMessages) reason = {.code = reason.code};
    for (const Message* message = messages_; message != nullptr; message = message->next) {
      if (message->reason == reason) return message->text.data();
    }
    ++message_count_;
    messages_ =
        new (metadata::allocate(sizeof(Message))) Message{reason, reason.format(), messages_};
    return messages_->text.data();
  }

  Mutex lock_;
  Statistics statistics_;
  Message* messages_ = nullptr;
  std::size_t message_count_ = 0;
};

}  // namespace gcm

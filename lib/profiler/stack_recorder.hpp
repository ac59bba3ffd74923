#pragma once

#include <atomic>
#include <optional>

#include "profiler/recent_stacks.hpp"
#include "profiler/stack_table.hpp"
#include "profiler/unwinder.hpp"

namespace gcm::leaks {

// Identifies the stack of an allocation. Any thread; one instance in a process.
class StackRecorder {
 public:
  // The stack from the return address `caller` outwards. Nothing for an allocation by a signal
  // handler that has interrupted record().
  [[gnu::always_inline]] std::optional<StackId> record(
      Address caller, AllocationFunction function = AllocationFunction::kUnknown) {
    const RecentStacks::Key key{address_of(__builtin_frame_address(0)), caller, function};
    if (RecentStacks* recent = this_thread.recent_stacks) [[likely]] {
      recent->enter_epoch(table_.get_epoch());
      if (const RecordedStack* stack = recent->find(key)) return stack->id;
    }
    const RecordedStack* stack = record_slow_path(key);
    return stack != nullptr ? std::optional{stack->id} : std::nullopt;
  }

  // The dynamic linker is about to map a library, perhaps where another one was.
  void before_library_loads();
  static void on_thread_exit();

  void before_fork();
  void after_fork();
  // Call after after_fork(). Returns the first id that is not inherited.
  StackId start_in_child();

  StackTable& table() { return table_; }

 private:
  // Not an optional: merging it with the fast path's result would go through memory.
  const RecordedStack* record_slow_path(RecentStacks::Key key);

  StackTable table_;
  Unwinder unwinder_;
  std::atomic<unsigned long long> unload_count_ = 0;
};

}  // namespace gcm::leaks

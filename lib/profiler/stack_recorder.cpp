#include "profiler/stack_recorder.hpp"

#include <link.h>

#include <algorithm>

namespace gcm::leaks {
namespace {

void set_recording(bool is_recording) {
  std::atomic_signal_fence(std::memory_order_seq_cst);
  this_thread.is_recording_stack = is_recording;
  std::atomic_signal_fence(std::memory_order_seq_cst);
}

}  // namespace

[[gnu::noinline]] const RecordedStack* StackRecorder::record_slow_path(RecentStacks::Key key) {
  if (this_thread.is_recording_stack) return nullptr;
  set_recording(true);
  const std::uint64_t epoch = table_.get_epoch();
  Backtrace trace;
  unwinder_.capture(key.caller, trace);
  const std::span slot_offsets = std::span(trace.slot_offsets).first(trace.depth);
  const RecordedStack& stack = table_.intern(trace.get_returns(), key.function, slot_offsets);
  // The offsets differ from those of the first capture if a frame has used alloca.
  if (trace.has_slots && !this_thread.is_exiting &&
      std::ranges::equal(slot_offsets, stack.slot_offsets)) {
    RecentStacks*& recent = this_thread.recent_stacks;
    if (recent == nullptr) recent = new (metadata::allocate(sizeof(RecentStacks))) RecentStacks;
    recent->enter_epoch(epoch);
    recent->insert(key, trace.first_slot, stack);
  }
  set_recording(false);
  return &stack;
}

void StackRecorder::before_library_loads() {
  unsigned long long unload_count = 0;
  dl_iterate_phdr(
      [](dl_phdr_info* info, std::size_t, void* count) {
        *static_cast<unsigned long long*>(count) = info->dlpi_subs;
        return 1;
      },
      &unload_count);
  if (unload_count_.exchange(unload_count) == unload_count) return;
  unwinder_.clear_cache();
  table_.after_dlclose();
}

void StackRecorder::on_thread_exit() {
  if (RecentStacks* recent = std::exchange(this_thread.recent_stacks, nullptr)) {
    metadata::release(recent);
  }
}

// A signal handler may fork while its own thread is in the unwinder, which it must not wait for.
void StackRecorder::before_fork() {
  if (!this_thread.is_recording_stack) unwinder_.before_fork();
  table_.lock().lock();
  table_.modules().lock().lock();
}

void StackRecorder::after_fork() {
  table_.modules().lock().unlock();
  table_.lock().unlock();
  if (!this_thread.is_recording_stack) unwinder_.after_fork();
}

StackId StackRecorder::start_in_child() {
  table_.after_fork_in_child();
  return table_.intern({});
}

}  // namespace gcm::leaks

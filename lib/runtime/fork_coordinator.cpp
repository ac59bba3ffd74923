#include "runtime/fork_coordinator.hpp"

#include <sys/single_threaded.h>

#include <utility>

#include "platform/glibc/stdio_lock.hpp"
#include "platform/linux/seccomp.hpp"
#include "platform/linux/syscall.hpp"
#include "platform/x86_64/signal_stack.hpp"
#include "profiler/heap_profiler.hpp"
#include "roots/thread_suspender.hpp"
#include "runtime/address_space_calls.hpp"
#include "runtime/runtime.hpp"

namespace gcm {

void ForkCoordinator::prepare_fork() const {
  // A handler that could not be deferred has interrupted this thread under a lock. As with glibc's
  // allocator, the child then must not allocate.
  if (this_thread.suspend_deferral_depth != 0) {
    ++this_thread.unlocked_fork_depth;
    return;
  }
  release_address_space_before_fork(runtime_);
  // glibc does not lock it in a process without threads, where a handler may interrupt its holder.
  const bool locks_streams = kind_ == Kind::kWithHandlers && __libc_single_threaded == 0;
  if (locks_streams) os::lock_stream_list();
  if (leaks::HeapProfiler* profiler = runtime_.profiler()) profiler->before_fork();
  runtime_.collector().lock_for_fork();
  runtime_.heap().lock_all();
  os::get_signal_stack_lock().lock();
  metadata::lock().lock();
  this_thread.holds_fork_locks = true;
  this_thread.holds_stream_list_lock = locks_streams;
}

void ForkCoordinator::finish_fork(bool is_child) const {
  if (this_thread.unlocked_fork_depth != 0) {
    --this_thread.unlocked_fork_depth;
    return;
  }
  if (is_child) reset_child();
  const bool has_locked_streams = std::exchange(this_thread.holds_stream_list_lock, false);
  this_thread.holds_fork_locks = false;
  metadata::lock().unlock();
  os::get_signal_stack_lock().unlock();
  runtime_.heap().unlock_all();
  runtime_.collector().unlock_after_fork();
  if (leaks::HeapProfiler* profiler = runtime_.profiler()) profiler->after_fork(is_child);
  if (has_locked_streams) os::unlock_stream_list(is_child);
}

void ForkCoordinator::reset_child() const {
  this_thread.pending_suspend_token = 0;
  if (!os::confined) this_thread.thread_id = os::thread_id();
  ThreadSuspender::reset_after_fork();
  runtime_.heap().caches().destroy_all_except(this_thread.cache);
  runtime_.collector().reset_after_fork(kind_ == Kind::kWithHandlers);
}

}  // namespace gcm

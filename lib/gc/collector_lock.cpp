#include "gc/collector_lock.hpp"

#include <cerrno>

#include "base/thread_state.hpp"
#include "gc/worker_pool.hpp"
#include "platform/linux/kernel_sigaction.hpp"
#include "platform/linux/seccomp.hpp"
#include "platform/linux/system_calls.hpp"
#include "platform/x86_64/context.hpp"
#include "platform/x86_64/signal_stack.hpp"

namespace gcm {

bool CollectorLock::may_acquire() const {
  return !os::confined && !this_thread.is_in_collector && this_thread.suspend_deferral_depth == 0 &&
         os::process_id() == process_;
}

bool CollectorLock::try_lock() {
  std::uint32_t expected = kUnlocked;
  return state_.compare_exchange_strong(expected, kLocked);
}

void CollectorLock::unlock() {
  if (state_.exchange(kUnlocked) == kContended) os::futex_wake(state_);
}

void CollectorLock::wait_until_unlocked(Instant deadline) {
  if (!may_acquire()) return;
  std::uint32_t expected = kLocked;
  state_.compare_exchange_strong(expected, kContended);
  os::futex_wait(state_, kContended, deadline);
}

bool CollectorLock::run(Action action, bool waits, FunctionRef<void()> hand_over) {
  if ((!waits && is_locked()) || !may_acquire()) return false;
  for (;; wait_until_unlocked(kNever)) {
    const os::SignalsBlocked blocked;
    if (try_lock()) return run_on_own_stack(action, hand_over);
    if (!waits || !may_acquire()) return false;
  }
}

bool CollectorLock::run_on_own_stack(Action action, FunctionRef<void()> hand_over) {
  if (stack_end_ == 0) stack_end_ = map_collector_stack();
  const bool has_stack = stack_end_ != 0;
  Disposition disposition = Disposition::kRelease;
  if (has_stack) {
    const int saved_errno = errno;
    // An alternate stack from malloc may be known to the kernel alone.
    stack_t alternate{};
    os::sys::sigaltstack(nullptr, &alternate);
    os::clear_stale_signal_frame();
    this_thread.is_in_collector = true;
    os::run_on_stack(stack_end_, [&](Address own_stack) { disposition = action(own_stack); });
    this_thread.is_in_collector = false;
    os::keep_visible(&alternate);
    errno = saved_errno;
  }
  if (disposition == Disposition::kRelease) {
    unlock();
  } else {
    hand_over();
  }
  return has_stack;
}

void CollectorLock::reset_after_fork(pid_t process) {
  process_ = process;
  if (is_locked()) state_ = kUnlocked;
}

}  // namespace gcm

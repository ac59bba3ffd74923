#pragma once

#include "base/function_ref.hpp"
#include "base/range.hpp"
#include "platform/linux/futex.hpp"

namespace gcm {

// Held by whoever runs a cycle or has to exclude cycles. Unlike a Mutex it can pass between
// threads, and waiting for it defers no suspension.
//
// A program thread holds it only with all signals blocked, since a handler would be a mutator and
// could ask for the lock again, and on a stack of the collector's, since its own may be tiny.
class CollectorLock {
 public:
  enum class Disposition : std::uint8_t { kRelease, kKeepForWorker };

  // Receives the stack pointer at which the caller's registers were saved.
  using Action = FunctionRef<Disposition(Address own_stack)>;

  // False, without running `action`, in a vfork child, within the collector, under a Mutex, or if
  // the lock is held and `waits` is false. After kKeepForWorker, `hand_over` passes the lock to the
  // worker: the collector's stack is free by then, and no handler has run yet.
  bool run(Action action, bool waits, FunctionRef<void()> hand_over = [] {});

  // For a worker, whose signals are always blocked.
  [[nodiscard]] bool try_lock();
  void unlock();

  [[nodiscard]] bool is_locked() const { return state_ != kUnlocked; }
  [[nodiscard]] bool has_been_used() const { return stack_end_ != 0 || is_locked(); }
  // Sleeps while it is held, at most until `deadline`.
  void wait_until_unlocked(Instant deadline);

  // `process` is the child.
  void reset_after_fork(pid_t process);

 private:
  static constexpr std::uint32_t kUnlocked = 0;
  static constexpr std::uint32_t kLocked = 1;
  static constexpr std::uint32_t kContended = 2;

  [[nodiscard]] bool may_acquire() const;
  bool run_on_own_stack(Action action, FunctionRef<void()> hand_over);

  os::FutexWord state_ = kUnlocked;
  Address stack_end_ = 0;
  pid_t process_ = os::process_id();
};

}  // namespace gcm

#include "roots/thread_suspender.hpp"

#include <algorithm>
#include <atomic>

#include "base/check.hpp"
#include "heap/metadata_allocator.hpp"
#include "platform/glibc/suspend_signal.hpp"
#include "platform/linux/address_space.hpp"
#include "platform/linux/futex.hpp"
#include "platform/x86_64/program_handlers.hpp"

namespace gcm {
namespace {

constexpr std::size_t kMaxThreadRecords = 1 << 17;

// Checking the 64 signal handlers costs about as much as signalling a few threads.
constexpr std::size_t kMinThreadsForIdleState = 8;

// How long the suspended threads wait for another, since the last acknowledgement. One that is
// blocked, as in vfork, may stay so; one that is runnable only needs a processor.
constexpr Duration kBlockedThreadTimeout = 20ms;
constexpr Duration kRunnableThreadTimeout = 500ms;
constexpr Duration kPollingInterval = 250us;

// Kept from pause to pause, so that threads are listed only when there are new ones.
struct ThreadRecord {
  // `state` is the epoch of an unacknowledged request, or one of these.
  static constexpr std::uint64_t kInactive = 0;  // Not requested, or runs no user code.
  static constexpr std::uint64_t kIdle = 1ULL << 32;
  static constexpr std::uint64_t kAcknowledged = 2ULL << 32;

  std::atomic<std::uint64_t> state;
  os::IdleState idle_state;
  std::atomic<pid_t> thread;  // Zero if the record is unused.
  bool ran_no_user_code;      // When it was last examined. Signals to it would only pile up.
  // From the last acknowledgement.
  Address stack_pointer;
  Range general_registers;
  Address context;  // A SuspendedContext, which is valid only while `state` is kAcknowledged.
};

// Signal handlers use these, however late a signal arrives, so they are never unmapped.
constinit ThreadRecord* thread_records = nullptr;
constinit std::atomic<std::size_t> thread_record_count = 0;
constinit os::FutexWord pending_request_count = 0;
constinit std::atomic<bool> is_idle_state_allowed = false;
constinit std::atomic<bool> world_stopped = false;

std::span<ThreadRecord> get_thread_records() {
  const std::size_t count = thread_record_count;  // Published after `thread_records`.
  return {count != 0 ? thread_records : nullptr, count};
}

// False if the request of `epoch` has already been completed.
bool complete_request(ThreadRecord& record, std::uint64_t epoch, std::uint64_t state) {
  if (record.state != epoch || !record.state.compare_exchange_strong(epoch, state)) return false;
  if (--pending_request_count == 0) os::futex_wake(pending_request_count);
  return true;
}

// A token is the epoch and the index of the record.
os::IdlePermit wait_until_resumed(SuspendToken token, const os::SuspendedContext& context) {
  const auto epoch = static_cast<std::uint32_t>(token >> 32);
  if (gcm_suspend_epoch != epoch) return {};
  ThreadRecord& record = thread_records[static_cast<std::uint32_t>(token)];
  // A record passes to another thread only after this one has ended.
  record.stack_pointer = context.stack_pointer;
  record.general_registers = context.general_registers;
  record.context = address_of(&context);
  if (!complete_request(record, epoch, ThreadRecord::kAcknowledged)) return {};
  while (gcm_suspend_epoch == epoch) os::futex_wait(gcm_suspend_epoch, epoch);
  // A thread from a raw clone shares the thread-local state of another.
  if (!is_idle_state_allowed || record.thread != this_thread.thread_id) return {};
  return {.state = &record.idle_state, .ended_epoch = epoch};
}

Status request_suspend(ThreadRecord& record) {
  const std::uint64_t epoch = gcm_suspend_epoch;
  const pid_t thread = record.thread;
  record.idle_state.epoch = 0;
  ++pending_request_count;
  record.state = epoch;
  const auto delivery = os::send_suspend_signal(thread, epoch << 32 | (&record - thread_records));
  if (delivery == os::SignalDelivery::kRefused)
    return make_abort({.code = AbortCode::kSuspendSignalRefused, .thread = thread});
  if (delivery == os::SignalDelivery::kThreadGone) {
    complete_request(record, epoch, ThreadRecord::kInactive);
    record.thread = 0;
  }
  return {};
}

bool has_signalled_idle_thread() {
  return std::ranges::any_of(get_thread_records(), [](const ThreadRecord& record) {
    return record.state == ThreadRecord::kIdle && record.idle_state.has_received_signal();
  });
}

// Searches from `index`, which it advances. Null if there are too many threads.
ThreadRecord* add_thread_record(pid_t thread, std::size_t& index) {
  if (thread_records == nullptr) {
    thread_records =
        static_cast<ThreadRecord*>(os::map_private(kMaxThreadRecords * sizeof(ThreadRecord)));
  }
  while (index < thread_record_count && thread_records[index].thread != 0) ++index;
  if (thread_records == nullptr || index == kMaxThreadRecords) return nullptr;
  ThreadRecord& record = thread_records[index];
  record.idle_state.epoch = 0;
  record.ran_no_user_code = false;
  record.thread = thread;
  if (index == thread_record_count) ++thread_record_count;
  return &record;
}

}  // namespace

Status ThreadSuspender::stop(std::span<const pid_t> exempt) {
  GCM_DCHECK(!is_world_stopped());
  if (!threads_.open()) return make_abort({.code = AbortCode::kProcUnavailable});
  Status status = suspend_all(exempt, is_idle_state_allowed);
  // No handler can be installed now. One that bypasses our stubs may be running on an idle thread.
  if (status) {
    while (thread_record_count != 0 && get_thread_records().back().thread == 0)
      --thread_record_count;
    is_idle_state_allowed = thread_record_count >= kMinThreadsForIdleState &&
                            !os::has_unwrapped_handler(os::kSuspendSignal);
  }
  if (status && idle_thread_count_ != 0 &&
      (!is_idle_state_allowed || has_signalled_idle_thread())) {
    resume();
    status = suspend_all(exempt, false);
  }
  if (!status) {
    resume();
    return status;
  }
  world_stopped = true;
  return {};
}

bool ThreadSuspender::is_world_stopped() { return world_stopped; }

void ThreadSuspender::resume() {
  world_stopped = false;
  for (ThreadRecord& record : get_thread_records())
    complete_request(record, gcm_suspend_epoch, ThreadRecord::kInactive);
  ++gcm_suspend_epoch;
  if (thread_record_count != 0) os::futex_wake(gcm_suspend_epoch);
}

Status ThreadSuspender::suspend_all(std::span<const pid_t> exempt, bool skips_idle_threads) {
  const std::uint32_t epoch = ++gcm_suspend_epoch;
  const pid_t self = os::thread_id();
  idle_thread_count_ = 0;
  if (thread_record_count != 0) os::install_suspend_signal();
  for (ThreadRecord& record : get_thread_records()) {
    const pid_t thread = record.thread;
    const bool is_idle = skips_idle_threads && thread != self &&
                         os::try_suspend_idle_thread(record.idle_state, epoch);
    // Relaxed: no handler can match either value.
    record.state.store(is_idle ? ThreadRecord::kIdle : ThreadRecord::kInactive,
                       std::memory_order_relaxed);
    idle_thread_count_ += is_idle ? 1 : 0;
    if (is_idle || thread == 0) continue;
    if (thread == self || std::ranges::contains(exempt, thread)) {
      record.ran_no_user_code = false;
      continue;
    }
    // An exited leader stays listed. Any other number may have passed to a new thread.
    record.ran_no_user_code =
        record.ran_no_user_code && (thread == os::process_id() ||
                                    (os::thread_exists(thread) &&
                                     threads_.get_state(thread) == os::TaskState::kRunsNoUserCode));
    if (record.ran_no_user_code) continue;
    if (const Status requested = request_suspend(record); !requested) return requested;
  }
  // Threads that are not yet suspended may start others.
  for (Instant deadline = kNever;;) {
    if (const Status acknowledged = wait_for_acknowledgements(); !acknowledged) return acknowledged;
    if (accounts_for_every_thread(exempt, self)) return {};
    bool has_found_any = false;
    if (const Status listed = suspend_unlisted_threads(exempt, has_found_any); !listed)
      return listed;
    if (has_found_any) {
      deadline = kNever;
    } else if (deadline == kNever) {
      deadline = os::now() + kBlockedThreadTimeout;
    } else if (os::now() > deadline) {
      return make_abort({.code = AbortCode::kThreadCountMismatch});
    }
  }
}

Status ThreadSuspender::suspend_unlisted_threads(std::span<const pid_t> exempt,
                                                 bool& has_found_any) {
  Vector<pid_t> known(exempt.begin(), exempt.end());
  known.push_back(os::thread_id());
  for (const ThreadRecord& record : get_thread_records()) known.push_back(record.thread);
  std::ranges::sort(known);
  Vector<pid_t> found;
  const bool is_listed = threads_.for_each([&](pid_t thread) {
    if (!std::ranges::binary_search(known, thread)) found.push_back(thread);
  });
  if (!is_listed) return make_abort({.code = AbortCode::kThreadListFailed});
  has_found_any = !found.empty();
  os::set_suspend_handler(wait_until_resumed);
  os::install_suspend_signal();
  std::size_t index = 0;
  for (const pid_t thread : found) {
    ThreadRecord* record = add_thread_record(thread, index);
    if (record == nullptr) return make_abort({.code = AbortCode::kTooManyThreads});
    if (const Status requested = request_suspend(*record); !requested) return requested;
  }
  return {};
}

Status ThreadSuspender::wait_for_acknowledgements() {
  if (os::spin_until([] { return pending_request_count == 0; }, 30us)) return {};
  const std::uint32_t epoch = gcm_suspend_epoch;
  Instant last_acknowledgement = os::now();
  while (const std::uint32_t pending = pending_request_count) {
    os::futex_wait(pending_request_count, pending, os::now() + kPollingInterval);
    if (pending_request_count != pending) {
      last_acknowledgement = os::now();
      continue;
    }
    const Duration waited = os::now() - last_acknowledgement;
    for (ThreadRecord& record : get_thread_records()) {
      if (record.state != epoch) continue;
      const os::TaskState state = threads_.get_state(record.thread);
      if (state == os::TaskState::kRunsNoUserCode) {
        record.ran_no_user_code = complete_request(record, epoch, ThreadRecord::kInactive);
        continue;
      }
      const bool is_blocked = state == os::TaskState::kBlocked;
      if (waited > (is_blocked ? kBlockedThreadTimeout : kRunnableThreadTimeout) &&
          record.state == epoch) {
        return make_abort({.code = AbortCode::kSuspendTimeout, .thread = record.thread});
      }
      break;
    }
  }
  return {};
}

// A listing can skip a thread while another exits; the kernel's count cannot.
bool ThreadSuspender::accounts_for_every_thread(std::span<const pid_t> exempt, pid_t self) const {
  const auto count = threads_.get_count();
  std::size_t accounted = exempt.size() + (std::ranges::contains(exempt, self) ? 0 : 1);
  for (const ThreadRecord& record : get_thread_records()) {
    if (record.state != ThreadRecord::kInactive ||
        (record.ran_no_user_code && os::thread_exists(record.thread)))
      ++accounted;
  }
  return count == accounted;
}

void ThreadSuspender::for_each_stopped(FunctionRef<void(pid_t, Address)> visit) const {
  GCM_DCHECK(is_world_stopped());
  for (const ThreadRecord& record : get_thread_records()) {
    if (record.state >= ThreadRecord::kIdle) visit(record.thread, record.stack_pointer);
  }
}

void ThreadSuspender::for_each_register_root(Range heap, FunctionRef<void(Address)> visit) const {
  GCM_DCHECK(is_world_stopped());
  const auto visit_if_in_heap = [&](Address address) {
    if (heap.contains(address)) visit(address);
  };
  for (const ThreadRecord& record : get_thread_records()) {
    if (record.state >= ThreadRecord::kIdle) visit_if_in_heap(record.context);
    if (record.state == ThreadRecord::kAcknowledged)
      pointer_to<os::SuspendedContext>(record.context)->for_each_register_sum(visit_if_in_heap);
  }
}

void ThreadSuspender::for_each_register_file(FunctionRef<void(Address, Range)> visit) const {
  GCM_DCHECK(is_world_stopped());
  for (const ThreadRecord& record : get_thread_records()) {
    if (record.state >= ThreadRecord::kIdle) visit(record.stack_pointer, record.general_registers);
  }
}

void ThreadSuspender::run_without_idle_threads(FunctionRef<void()> action) {
  ++os::idle_disable_count;
  for (const ThreadRecord& record : get_thread_records()) {
    if (record.idle_state.epoch == 0 ||
        os::send_suspend_signal(record.thread, 0) != os::SignalDelivery::kSent)
      continue;
    while (record.idle_state.epoch != 0) os::sleep_until(os::now() + 50us);
  }
  action();
  --os::idle_disable_count;
}

void ThreadSuspender::reset_after_fork() {
  this_thread.idle_state = nullptr;
  os::idle_disable_count = 0;
  // A shell forks often, and should not copy these pages for a collector that has never run.
  if (gcm_suspend_epoch == 0) return;
  gcm_suspend_epoch = (gcm_suspend_epoch | 1) + 1;
  thread_record_count = 0;
  pending_request_count = 0;
  is_idle_state_allowed = false;
  world_stopped = false;
}

}  // namespace gcm

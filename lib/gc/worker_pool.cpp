#include "gc/worker_pool.hpp"

#include <algorithm>
#include <csignal>

#include "base/thread_state.hpp"
#include "platform/glibc/suspend_signal.hpp"
#include "platform/linux/address_space.hpp"
#include "platform/linux/resources.hpp"
#include "platform/x86_64/context.hpp"

namespace gcm {
namespace {

constexpr std::size_t kCollectorStackSize = 256 * kKiB;

// Marking is bound by memory, and gains little from more threads than this.
constexpr unsigned kMaxDefaultWorkers = 8;

}  // namespace

Address map_collector_stack() {
  const void* stack = os::map_private(kCollectorStackSize);
  return stack != nullptr ? address_of(stack) + kCollectorStackSize : 0;
}

unsigned WorkerPool::get_thread_limit() {
  if (thread_limit_ == 0)
    thread_limit_ = std::min(os::get_available_cpu_count(), kMaxDefaultWorkers);
  return thread_limit_;
}

bool WorkerPool::start(unsigned count) {
  if (count_ >= count) return true;
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  sigset_t all;
  sigfillset(&all);
  pthread_attr_setsigmask_np(&attributes, &all);
  while (count_ < count) {
    Worker& worker = workers_[count_];
    // A worker that has retired by itself may still be using this stack.
    while (const std::uint32_t thread = worker.thread) os::futex_wait(worker.thread, thread);
    worker.pool = this;
    worker.index = count_;
    worker.is_retiring = false;
    if (worker.stack_end == 0) worker.stack_end = map_collector_stack();
    if (worker.stack_end == 0 ||
        pthread_create(&worker.handle, &attributes, run_worker, &worker) != 0)
      break;
    pthread_detach(worker.handle);
    while (worker.thread == 0) os::futex_wait(worker.thread, 0);
    threads_[count_] = static_cast<pid_t>(worker.thread);
    ++count_;
  }
  pthread_attr_destroy(&attributes);
  return count_ != 0;
}

void* WorkerPool::run_worker(void* argument) {
  Worker& worker = *static_cast<Worker*>(argument);
  this_thread.worker = &worker;
  pthread_setname_np(pthread_self(), "gcmalloc");
  worker.thread = os::thread_id();
  os::futex_wake(worker.thread);
  os::run_on_stack(worker.stack_end, [&worker](Address /*saved_registers*/) {
    while (!worker.is_retiring) {
      const std::uint32_t wake_count = worker.wake_count;
      const Instant deadline = worker.pool->task_(worker.pool->owner_, worker.index);
      if (!worker.is_retiring) os::futex_wait(worker.wake_count, wake_count, deadline);
    }
  });
  this_thread.worker = nullptr;
  worker.thread = 0;
  os::futex_wake(worker.thread);
  return nullptr;
}

void WorkerPool::wake_one(Worker& worker) {
  ++worker.wake_count;
  os::futex_wake(worker.wake_count);
}

void WorkerPool::wake(unsigned count) {
  for (Worker& worker : std::span(workers_).first(count_)) {
    if (&worker == this_thread.worker) continue;
    if (count-- == 0) return;
    wake_one(worker);
  }
}

void WorkerPool::retire_down_to(unsigned count) {
  while (count_ > count) {
    Worker& worker = workers_[--count_];
    worker.is_retiring = true;
    wake_one(worker);
    while (os::thread_exists(threads_[worker.index])) {
      os::futex_wait(worker.thread, worker.thread, os::now() + 50us);
    }
  }
}

void WorkerPool::reset_after_fork() {
  count_ = 0;
  for (Worker& worker : workers_) {
    if (worker.thread != 0) worker.thread = 0;
  }
}

void WorkerPool::retire_all() { retire_down_to(0); }

void WorkerPool::retire_from_within() {
  retire_down_to(1);
  count_ = 0;
  workers_[0].is_retiring = true;
}

}  // namespace gcm

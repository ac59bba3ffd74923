#include "runtime/finalizer_runner.hpp"

#include <csignal>
#include <cstdlib>

#include "runtime/program_callback.hpp"
#include "runtime/runtime.hpp"

namespace gcm {
namespace {

// The thread exits after this long without work, so that it keeps no process alive.
constexpr Duration kFinalizerThreadIdleTimeout = 200ms;

FinalizerTable& get_finalizer_table() {
  return Runtime::get().collector().references().finalizers();
}

}  // namespace

std::size_t FinalizerRunner::run_and_unlock(const auto& should_continue) {
  FinalizerTable& finalizers = get_finalizer_table();
  this_thread.is_running_finalizers = true;
  std::size_t count = 0;
  for (; should_continue(); ++count) {
    const auto [block, finalizer] = finalizers.take_ready();
    if (block == nullptr) break;
    call_program(finalizer.function, block, finalizer.data);
  }
  this_thread.is_running_finalizers = false;
  pthread_mutex_unlock(&run_lock_);
  return count;
}

void FinalizerRunner::run_thread() {
  pthread_setname_np(pthread_self(), "gcmalloc-final");
  for (;;) {
    const std::uint32_t wake_count = wake_count_;
    pthread_mutex_lock(&run_lock_);
    run_and_unlock([this] { return is_thread_enabled_.load(); });
    clear_dead_stack();
    os::futex_wait(wake_count_, wake_count, os::now() + kFinalizerThreadIdleTimeout);
    if (wake_count_ != wake_count) continue;
    is_thread_running_ = false;
    if (wake_count_ == wake_count || is_thread_running_.exchange(true)) return;
  }
}

// If pthread_create fails, the next cycle tries again.
void FinalizerRunner::wake_thread() {
  if (!is_thread_enabled_) return;
  ++wake_count_;
  if (is_thread_running_.exchange(true)) {
    os::futex_wake(wake_count_);
    return;
  }
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
  sigset_t blocked_signals;
  sigfillset(&blocked_signals);
  // A finalizer that crashes should still reach the program's handler.
  for (const int fault : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS})
    sigdelset(&blocked_signals, fault);
  pthread_attr_setsigmask_np(&attributes, &blocked_signals);
  const auto start = [](void*) -> void* {
    get().run_thread();
    return nullptr;
  };
  pthread_t thread{};
  if (pthread_create(&thread, &attributes, start, nullptr) != 0) is_thread_running_ = false;
  pthread_attr_destroy(&attributes);
}

void FinalizerRunner::reset_after_fork() {
  is_thread_running_ = false;
  pthread_mutex_init(&run_lock_, nullptr);
  if (this_thread.is_running_finalizers) pthread_mutex_lock(&run_lock_);
}

void FinalizerRunner::initialize() {
  if (is_initialized_.exchange(true)) return;
  pthread_atfork(nullptr, nullptr, [] { get().reset_after_fork(); });
  // Finalizers must not find the program's static objects destroyed.
  std::atexit([] { get().is_thread_enabled_ = false; });
  Runtime::get().collector().set_finalizer_callback([] { get().wake_thread(); });
}

void FinalizerRunner::set_thread_enabled(bool is_enabled) {
  is_thread_enabled_ = is_enabled;
  if (get_finalizer_table().get_ready_count() != 0) wake_thread();
}

std::size_t FinalizerRunner::run_all() {
  if (this_thread.is_running_finalizers) return 0;
  pthread_mutex_lock(&run_lock_);
  return run_and_unlock([] { return true; });
}

void FinalizerRunner::run_until(Instant deadline) {
  if (is_thread_enabled_ || get_finalizer_table().get_ready_count() == 0 ||
      pthread_mutex_trylock(&run_lock_) != 0)
    return;
  run_and_unlock([deadline] { return os::now() < deadline; });
}

}  // namespace gcm

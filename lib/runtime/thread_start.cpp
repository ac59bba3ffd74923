#include "runtime/thread_start.hpp"

#include <sys/resource.h>

#include <algorithm>
#include <atomic>

#include "platform/glibc/self_test.hpp"
#include "platform/linux/futex.hpp"
#include "platform/linux/seccomp.hpp"
#include "platform/linux/system_calls.hpp"
#include "platform/x86_64/signal_stack.hpp"
#include "runtime/runtime.hpp"

namespace gcm {
namespace {

constinit pthread_once_t thread_exit_key_once = PTHREAD_ONCE_INIT;
constinit pthread_key_t thread_exit_key{};
constinit bool has_thread_exit_key = false;

constinit std::atomic<bool> has_inherited_seccomp_filter = false;
constinit std::atomic_flag has_started_self_test;
constinit os::FutexWord has_finished_self_test = 0;

bool create_thread_exit_key() {
  pthread_once(&thread_exit_key_once, [] {
    has_thread_exit_key =
        pthread_key_create(&thread_exit_key, [](void*) { os::detach_signal_stack(); }) == 0;
  });
  return has_thread_exit_key;
}

std::size_t get_thread_stack_size(const pthread_attr_t* attributes) {
  pthread_attr_t defaults;
  pthread_attr_init(&defaults);
  std::size_t size = 0;
  pthread_attr_getstacksize(attributes != nullptr ? attributes : &defaults, &size);
  pthread_attr_destroy(&defaults);
  return size;
}

void report_self_test(const char* failure) {
  if (failure != nullptr) Runtime::get().collector().stop_reclaiming(failure);
}

void run_self_test() {
  // A filter that the program has installed was not checked for the calls of the test.
  if (has_inherited_seccomp_filter || !os::is_under_seccomp())
    report_self_test(os::test_call_restart());
  os::clear_stale_signal_frame();  // It holds registers that the thread has inherited.
  has_finished_self_test = 1;
  os::futex_wake(has_finished_self_test);
}

// The header keeps the argument reachable while the thread lives, as glibc's descriptor would.
template <bool kIsFirst>
void* start_thread(void* header) {
  auto& stack = *static_cast<os::SignalStack*>(header);
  // glibc puts the descriptor at the top of the stack.
  const Address top = pthread_self();
  os::attach_signal_stack(stack, {top - stack.thread_stack_size, top});
  pthread_setspecific(thread_exit_key, &stack);
  if constexpr (kIsFirst) run_self_test();
  [[gnu::musttail]] return stack.thread_routine(stack.thread_argument);
}

}  // namespace

void start_main_thread() {
  // An unlimited stack ends at some mapping.
  constexpr rlim_t kMaxAssumedStackSize = 64 * kMiB;
  if (os::confined || os::thread_id() != os::process_id()) return;
  has_inherited_seccomp_filter = os::is_under_seccomp();
  rlimit limit{};
  os::sys::prlimit(RLIMIT_STACK, nullptr, &limit);
  const Address top =
      align_up(address_of(__builtin_frame_address(0)), kSystemPageSize) + kSystemPageSize;
  // The arguments and the environment may take a quarter of the limit.
  const std::size_t size = std::min(limit.rlim_cur, kMaxAssumedStackSize) / 4 * 3;
  if (os::SignalStack* stack = os::allocate_signal_stack())
    os::attach_signal_stack(*stack, {top - size, top});
}

int create_thread(const pthread_attr_t* attributes, ThreadRoutine routine, void* argument,
                  FunctionRef<int(ThreadRoutine, void*)> create) {
  os::SignalStack* stack =
      !os::confined && create_thread_exit_key() ? os::allocate_signal_stack() : nullptr;
  if (stack == nullptr) return create(routine, argument);
  *stack = {.next_free = nullptr,
            .thread_routine = routine,
            .thread_argument = argument,
            .thread_stack_size = get_thread_stack_size(attributes)};
  const bool is_first = !has_started_self_test.test_and_set();
  const int error = create(is_first ? start_thread<true> : start_thread<false>, stack);
  if (error != 0) {
    os::free_signal_stack(stack);
    if (is_first) has_started_self_test.clear();
  } else if (is_first) {
    // Until this returns, the program cannot cancel the thread.
    while (has_finished_self_test == 0) os::futex_wait(has_finished_self_test, 0);
  }
  return error;
}

}  // namespace gcm

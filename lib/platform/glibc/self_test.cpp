#include "platform/glibc/self_test.hpp"

#include <poll.h>
#include <pthread.h>
#include <sys/select.h>

#include <cerrno>
#include <csignal>

#include "platform/glibc/dynamic_symbols.hpp"
#include "platform/glibc/pointer_mangling.hpp"
#include "platform/glibc/suspend_signal.hpp"
#include "platform/linux/kernel_sigaction.hpp"

namespace gcm::os {
namespace {

// `wait` unblocks a pending suspend signal, which interrupts it at once.
bool is_restarted(FunctionRef<int(const timespec*, const sigset_t*)> wait) {
  sigset_t all_but_reserved;
  sigfillset(&all_but_reserved);
  const timespec timeout{};
  const SignalsBlocked blocked;
  return send_suspend_signal(thread_id(), 0) != SignalDelivery::kSent ||
         wait(&timeout, &all_but_reserved) == 0 || errno != EINTR;
}

bool are_waits_restarted() {
  // Another preloaded library may wrap these.
  const auto libc = DynamicSymbols::find_libc();
  const auto libc_ppoll = reinterpret_cast<decltype(&ppoll)>(libc.find_function("ppoll"));
  const auto libc_pselect = reinterpret_cast<decltype(&pselect)>(libc.find_function("pselect"));
  return is_restarted([&](const timespec* timeout, const sigset_t* mask) {
           return libc_ppoll(nullptr, 0, timeout, mask);
         }) &&
         is_restarted([&](const timespec* timeout, const sigset_t* mask) {
           return libc_pselect(0, nullptr, nullptr, nullptr, timeout, mask);
         });
}

}  // namespace

const char* test_pointer_mangling() {
  return demangles_jump_buffer(get_pointer_guard())
             ? nullptr
             : "self-test failed: this glibc mangles the pointers in a jmp_buf in an unknown way";
}

const char* test_call_restart() {
  const int saved_errno = errno;
  install_suspend_signal();
  bool has_passed = are_waits_restarted();
  int cancel_state = 0;
  pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
  has_passed = has_passed && are_waits_restarted();
  pthread_setcancelstate(cancel_state, nullptr);
  errno = saved_errno;
  return has_passed ? nullptr
                    : "self-test failed: a pause would make this glibc's calls fail with EINTR";
}

}  // namespace gcm::os

// Initialization and threads. The collector stops and scans every thread, so registration only
// decides what these calls return.

#include <dlfcn.h>
#include <pthread.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdlib>

#include "libgc.hpp"

using namespace libgc;

extern "C" {
extern void* __libc_stack_end;
LIBGC constinit void* GC_stackbottom = nullptr;
}

namespace {

// glibc's SIGSETXID, which programs can neither block nor handle.
constexpr int kSuspendSignal = 33;

struct StackBase {
  void* address;
};

struct Thread {
  bool is_registered = false;
  bool is_initial = false;  // Its stack bottom is GC_stackbottom.
  void* stack_bottom = nullptr;

  void*& get_stack_bottom() { return is_initial ? GC_stackbottom : stack_bottom; }
};

struct ThreadStart {
  void* (*function)(void*);
  void* argument;
};

constinit thread_local Thread current_thread;
constinit std::atomic<bool> is_initialized = false;

}  // namespace

extern "C" {

LIBGC int GC_get_stack_base(StackBase* base) {
  pthread_attr_t attributes;
  if (pthread_getattr_np(pthread_self(), &attributes) != 0) return kUnimplemented;
  void* lowest = nullptr;
  std::size_t size = 0;
  pthread_attr_getstack(&attributes, &lowest, &size);
  pthread_attr_destroy(&attributes);
  base->address = static_cast<char*>(lowest) + size;
  return kSuccess;
}

LIBGC void GC_init() { initialize(); }
LIBGC int GC_is_init_called() { return is_initialized ? 1 : 0; }
LIBGC unsigned GC_get_version() { return (8 << 16) | (2 << 8) | 2; }

LIBGC void GC_allow_register_threads() {}
LIBGC int GC_thread_is_registered() { return current_thread.is_registered ? 1 : 0; }

LIBGC int GC_register_my_thread(const StackBase* base) {
  if (current_thread.is_registered) return kDuplicate;
  current_thread = {.is_registered = true, .stack_bottom = base->address};
  return kSuccess;
}

LIBGC int GC_unregister_my_thread() {
  current_thread = {};
  return kSuccess;
}

LIBGC void* GC_get_my_stackbottom(StackBase* base) {
  base->address = current_thread.get_stack_bottom();
  return &current_thread;
}

LIBGC void GC_set_stackbottom(void* handle, const StackBase* base) {
  Thread& thread = handle != nullptr ? *static_cast<Thread*>(handle) : current_thread;
  (is_initialized ? thread.get_stack_bottom() : GC_stackbottom) = base->address;
}

LIBGC void* GC_call_with_stack_base(void* (*function)(StackBase*, void*), void* data) {
  StackBase base{&base};
  return function(&base, data);
}

LIBGC void* GC_do_blocking(void* (*function)(void*), void* data) { return function(data); }
LIBGC_ALIAS(GC_call_with_gc_active, GC_do_blocking);

// Every stack is scanned.
LIBGC void GC_register_altstack(void* /*stack*/, Word /*size*/, void* /*alternate_stack*/,
                                Word /*alternate_size*/) {}

LIBGC int GC_pthread_create(pthread_t* thread, const pthread_attr_t* attributes,
                            void* (*function)(void*), void* argument) {
  initialize();
  auto* start = static_cast<ThreadStart*>(std::malloc(sizeof(ThreadStart)));
  if (start == nullptr) return EAGAIN;
  *start = {function, argument};
  const auto run = [](void* data) {
    const ThreadStart copy = *static_cast<ThreadStart*>(data);
    std::free(data);
    current_thread = {.is_registered = true, .stack_bottom = __builtin_frame_address(0)};
    return copy.function(copy.argument);
  };
  const int error = pthread_create(thread, attributes, run, start);
  if (error != 0) std::free(start);
  return error;
}

LIBGC int GC_pthread_join(pthread_t thread, void** result) { return pthread_join(thread, result); }
LIBGC int GC_pthread_detach(pthread_t thread) { return pthread_detach(thread); }
LIBGC int GC_pthread_cancel(pthread_t thread) { return pthread_cancel(thread); }
LIBGC void GC_pthread_exit(void* result) { pthread_exit(result); }

LIBGC int GC_pthread_sigmask(int how, const sigset_t* mask, sigset_t* old_mask) {
  return pthread_sigmask(how, mask, old_mask);
}

LIBGC void* GC_dlopen(const char* path, int flags) { return dlopen(path, flags); }

LIBGC int GC_get_suspend_signal() { return kSuspendSignal; }
LIBGC_ALIAS(GC_get_thr_restart_signal, GC_get_suspend_signal);

// Every fork is handled.
LIBGC void GC_set_handle_fork(int /*mode*/) {}
LIBGC void GC_atfork_prepare() {}
LIBGC void GC_atfork_parent() {}
LIBGC void GC_atfork_child() {}

}  // extern "C"

void libgc::initialize() {
  if (is_initialized || is_initialized.exchange(true)) return;
  current_thread = {.is_registered = true, .is_initial = true};
  // pthread_getattr_np reads /proc for the main thread.
  StackBase base{__libc_stack_end};
  if (gettid() != getpid()) GC_get_stack_base(&base);
  if (GC_stackbottom == nullptr) GC_stackbottom = base.address;
}

// Threads that block every signal, in any of libc's ways, hang nothing and keep their blocks.
#include "case.h"

static sigset_t all;

static void* hold_canaries(void*) {
  void* slots[CANARY_COUNT];
  allocate_canaries(slots, CANARY_COUNT);
  while (is_leaking) usleep(1000);
  check_canaries(slots, CANARY_COUNT);
  return nullptr;
}

static void* with_pthread_sigmask(void*) {
  MUST(pthread_sigmask(SIG_SETMASK, &all, nullptr) == 0);
  return hold_canaries(nullptr);
}

static void* with_sigprocmask(void*) {
  MUST(sigprocmask(SIG_BLOCK, &all, nullptr) == 0);
  return hold_canaries(nullptr);
}

int main() {
  sigfillset(&all);
  pthread_t threads[4] = {start_leaking_thread(), start_thread(with_pthread_sigmask, nullptr),
                          start_thread(with_sigprocmask, nullptr)};
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  MUST(pthread_attr_setsigmask_np(&attributes, &all) == 0);
  MUST(pthread_create(&threads[3], &attributes, hold_canaries, nullptr) == 0);
  for (size_t i = 0; i < 4; i++) join_thread(threads[i]);
}

// pthread_atfork handlers can allocate, even ones registered before the allocator's own.
#include "case.h"

static void* slots[CANARY_COUNT];

static void before_fork() {
  allocate_canaries(slots, CANARY_COUNT);
  leak_bytes(LEAK_BYTES / 8);
}

static void after_fork() {
  leak_bytes(LEAK_BYTES / 8);
  check_canaries(slots, CANARY_COUNT);
}

// Like the constructors of the program's libraries, this runs before a preloaded library's.
static void register_handlers() { pthread_atfork(before_fork, after_fork, after_fork); }
[[gnu::used, gnu::section(".preinit_array")]] static void (*early)() = register_handlers;

int main() {
  pthread_t leaking_thread = start_leaking_thread();
  pid_t child = fork();
  if (child == 0) _exit(0);
  expect_child_succeeds(child);
  join_thread(leaking_thread);
}

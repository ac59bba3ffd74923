// A child's new threads get the stacks and TLS of the parent's, which had run collections.
#include "case.h"

static atomic_int collected;
static atomic_bool forked;

static void* collect_and_wait(void*) {
  leak_bytes(LEAK_BYTES / 4);
  collected++;
  while (!forked) usleep(1000);
  return nullptr;
}

static void* collect(void*) {
  leak_bytes(LEAK_BYTES / 4);
  return nullptr;
}

static void* return_at_once(void*) { return nullptr; }

int main() {
  pthread_t parents[4];
  for (int i = 0; i < 4; i++) {
    parents[i] = start_thread(collect_and_wait, nullptr);
    while (collected <= i) usleep(1000);
  }
  pid_t child = fork();
  if (child == 0) {
    pthread_t threads[8];
    for (size_t i = 0; i < COUNT_OF(threads); i++)
      threads[i] = start_thread(return_at_once, nullptr);
    for (size_t i = 0; i < COUNT_OF(threads); i++) join_thread(threads[i]);
    leak_bytes(LEAK_BYTES / 4);
    for (int i = 0; i < 4; i++) join_thread(start_thread(collect, nullptr));
    _exit(0);
  }
  forked = true;
  expect_child_succeeds(child);
  for (int i = 0; i < 4; i++) join_thread(parents[i]);
}

// One signal of the program's ends any wait with EINTR, also if a collection stops the thread too.
#include "timed_waits.h"

#include <fcntl.h>

static const struct timed_wait* _Atomic ordered;
static atomic_int waiter_id;

static void handle_signal(int) {}

static int in_pause(int) { return pause(); }

static void* wait_as_ordered(void*) {
  waiter_id = gettid();
  for (;; ordered = nullptr) {
    while (!ordered) sched_yield();
    EXPECT(ordered->call(10'000) == -1 && errno == EINTR, "the signal did not interrupt %s",
           ordered->name);
  }
}

// A signal that came before the wait would interrupt nothing. A thread in futex may just be
// stopped.
static void await_system_call() {
  char path[64];
  snprintf(path, sizeof path, "/proc/self/task/%d/syscall", waiter_id);
  for (;; usleep(50)) {
    char state[32] = "";
    int file = open(path, O_RDONLY);
    if (file < 0 || read(file, state, sizeof state - 1) < 0) SKIP("cannot read %s: %m", path);
    close(file);
    char* end;
    long call = strtol(state, &end, 10);
    if (end != state && call >= 0 && call != SYS_futex && call != SYS_sched_yield) return;
  }
}

static void interrupt_wait(pthread_t waiter, const struct timed_wait* wait) {
  ordered = wait;
  await_system_call();
  MUST(pthread_kill(waiter, SIGUSR1) == 0);
  for (double deadline = get_time() + 5; ordered; usleep(50))
    EXPECT(get_time() < deadline, "%s went on after the signal", wait->name);
}

int main() {
  prepare_timed_waits();
  struct sigaction action = {.sa_handler = handle_signal, .sa_flags = SA_RESTART};
  MUST(sigaction(SIGUSR1, &action, nullptr) == 0);
  pthread_t waiter = start_thread(wait_as_ordered, nullptr);
  while (!waiter_id) usleep(50);
  pthread_t leaking_thread = start_leaking_thread();
  do {
    interrupt_wait(waiter, &(struct timed_wait){"pause", in_pause});
    for (size_t i = 0; i < COUNT_OF(TIMED_WAITS); i++)
      if (TIMED_WAITS[i].call != in_raw_futex) interrupt_wait(waiter, &TIMED_WAITS[i]);
  } while (is_leaking);
  join_thread(leaking_thread);
}

// Sleeps and waits in a program without signal handlers neither fail with EINTR nor end early.
#include "case.h"

#include <poll.h>
#include <semaphore.h>
#include <sys/epoll.h>
#include <sys/select.h>

constexpr int WAIT_MS = 20;
constexpr long WAIT_NS = WAIT_MS * 1'000'000L;
static int poller;
static sem_t never_posted;

static int in_nanosleep() { return nanosleep(&(struct timespec){.tv_nsec = WAIT_NS}, nullptr); }
static int in_usleep() { return usleep(WAIT_MS * 1000); }
static int in_poll() { return poll(nullptr, 0, WAIT_MS); }
static int in_epoll_wait() { return epoll_wait(poller, &(struct epoll_event){}, 1, WAIT_MS); }

static int in_select() {
  return select(0, nullptr, nullptr, nullptr, &(struct timeval){.tv_usec = WAIT_MS * 1000});
}

static int in_sem_clockwait() {
  long end = (long)(get_time() * 1e9) + WAIT_NS;
  struct timespec deadline = {end / 1'000'000'000, end % 1'000'000'000};
  return sem_clockwait(&never_posted, CLOCK_MONOTONIC, &deadline) && errno == ETIMEDOUT ? 0 : -1;
}

static struct wait {
  const char* name;
  int (*call)();
} waits[] = {{"nanosleep", in_nanosleep}, {"usleep", in_usleep},
             {"poll", in_poll},           {"epoll_wait", in_epoll_wait},
             {"select", in_select},       {"sem_clockwait", in_sem_clockwait}};
constexpr size_t WAITS = sizeof waits / sizeof *waits;

static void* keep_waiting(void* argument) {
  const struct wait* wait = argument;
  while (is_leaking) {
    double began = get_time();
    EXPECT(wait->call() == 0, "%s failed: %m", wait->name);
    EXPECT(get_time() - began > (WAIT_MS - 1) / 1e3, "%s returned early", wait->name);
  }
  return nullptr;
}

int main() {
  MUST((poller = epoll_create1(0)) >= 0 && sem_init(&never_posted, 0, 0) == 0);
  pthread_t leaking_thread = start_leaking_thread(), threads[WAITS];
  for (size_t i = 0; i < WAITS; i++) threads[i] = start_thread(keep_waiting, &waits[i]);
  for (size_t i = 0; i < WAITS; i++) join_thread(threads[i]);
  join_thread(leaking_thread);
}

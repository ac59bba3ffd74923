// Threads that stay blocked are not woken by later pauses. They keep the blocks in their registers,
// and still time out, handle signals and can be cancelled.
#include "case.h"

#include <poll.h>
#include <semaphore.h>
#include <sys/epoll.h>
#include <sys/syscall.h>

constexpr size_t THREAD_COUNT = 32;

static int ends[2];
static sem_t semaphore;
static void* slots[THREAD_COUNT];
static atomic_size_t started_count, woken_count;

static void handle_signal(int) {}

static long get_sleep_count() {
  struct rusage usage;
  MUST(getrusage(RUSAGE_THREAD, &usage) == 0);
  return usage.ru_nvcsw;
}

// The only pointer to the canary is in xmm5 meanwhile.
static void read_with_canary(void** slot) {
  char byte;
  long result = SYS_read;
  __asm__ volatile("movq (%[slot]), %%xmm5\n movq $0, (%[slot])\n syscall\n movq %%xmm5, (%[slot])"
                   : "+a"(result)
                   : "D"((long)ends[0]), "S"(&byte), "d"(1L), [slot] "b"(slot)
                   : "rcx", "r11", "xmm5", "memory");
  MUST(result == 1);
}

static void* wait_once(void* argument) {
  size_t index = (size_t)argument;
  long initial_sleep_count = get_sleep_count();
  started_count++;
  if (index % 4 == 0) read_with_canary(&slots[index]);
  if (index % 4 == 1) MUST(poll(nullptr, 0, 600'000) == -1 && errno == EINTR);
  if (index % 4 == 2)
    MUST(epoll_wait(epoll_create1(0), &(struct epoll_event){}, 1, -1) == -1 && errno == EINTR);
  if (index % 4 == 3) MUST(sem_wait(&semaphore) == 0);
  woken_count++;
  return (void*)(get_sleep_count() - initial_sleep_count);
}

int main() {
  MUST(pipe(ends) == 0 && sem_init(&semaphore, 0, 0) == 0);
  MUST(signal(SIGUSR1, handle_signal) != SIG_ERR);
  allocate_canaries(slots, THREAD_COUNT);
  pthread_t threads[THREAD_COUNT];
  for (size_t i = 0; i < THREAD_COUNT; i++) threads[i] = start_thread(wait_once, (void*)i);
  while (started_count < THREAD_COUNT) usleep(1000);

  constexpr long PAUSE_COUNT = 40;
  bool (*collect)() = dlsym(RTLD_DEFAULT, "gcm_collect");
  for (long i = 0; collect && i < PAUSE_COUNT; i++) {
    collect();
    usleep(1000);
  }
  leak_bytes(CYCLE_BYTES);
  EXPECT(woken_count == 0, "%zu waits ended early", woken_count);

  MUST(write(ends[1], slots, THREAD_COUNT / 4) == THREAD_COUNT / 4);
  long sleep_count = 0;
  for (size_t i = 0; i < THREAD_COUNT; i++) {
    if (i % 4 == 3) {
      MUST(pthread_cancel(threads[i]) == 0 && join_thread(threads[i]) == PTHREAD_CANCELED);
      continue;
    }
    if (i % 4 != 0) MUST(pthread_kill(threads[i], SIGUSR1) == 0);
    sleep_count += (long)join_thread(threads[i]);
  }
  check_canaries(slots, THREAD_COUNT);
  // Signalling a thread in each pause would make it sleep twice each time.
  EXPECT(sleep_count < PAUSE_COUNT * (long)THREAD_COUNT / 2, "the threads slept %ld times",
         sleep_count);
}

// Waits without a timeout last through collections, until the program's own signal ends them.
#include "case.h"

#include <sys/msg.h>
#include <sys/sem.h>

static int semaphore, queue;
static sigset_t no_signals, unsent_signal;
static thread_local volatile sig_atomic_t signalled;

static void handle_signal(int) { signalled = true; }

static long in_pause() { return pause(); }
static long in_sigsuspend() { return sigsuspend(&no_signals); }
static long in_sigwaitinfo() { return sigwaitinfo(&unsent_signal, nullptr); }
static long in_semop() { return semop(semaphore, &(struct sembuf){.sem_op = -1}, 1); }
static long in_msgrcv() { return msgrcv(queue, &(struct msgbuf){}, 1, 0, 0); }

static struct wait {
  const char* name;
  long (*call)();
} waits[] = {{"pause", in_pause},
             {"sigsuspend", in_sigsuspend},
             {"sigwaitinfo", in_sigwaitinfo},
             {"semop", in_semop},
             {"msgrcv", in_msgrcv}};

static void* wait_once(void* argument) {
  const struct wait* wait = argument;
  long result = wait->call();
  EXPECT(signalled, "%s returned %ld without a signal: %m", wait->name, result);
  EXPECT(result == -1 && errno == EINTR, "%s returned %ld: %m", wait->name, result);
  return nullptr;
}

static void wait_through_collections() {
  sigemptyset(&no_signals);
  unsent_signal = block_signal(SIGUSR2);
  MUST(sigaction(SIGUSR1, &(struct sigaction){.sa_handler = handle_signal}, nullptr) == 0);
  pthread_t threads[COUNT_OF(waits)];
  for (size_t i = 0; i < COUNT_OF(waits); i++) threads[i] = start_thread(wait_once, &waits[i]);
  join_thread(start_leaking_thread());
  for (size_t i = 0; i < COUNT_OF(waits); i++) {
    MUST(pthread_kill(threads[i], SIGUSR1) == 0);
    join_thread(threads[i]);
  }
}

// System V objects outlive their process, so a parent removes them whatever becomes of the test.
int main() {
  if ((semaphore = semget(IPC_PRIVATE, 1, 0600)) < 0) SKIP("no System V IPC here: %m");
  queue = msgget(IPC_PRIVATE, 0600);
  pid_t child = fork();
  if (child == 0) {
    alarm(20);
    wait_through_collections();
    _exit(0);
  }
  waitid(P_PID, (id_t)child, &(siginfo_t){}, WEXITED | WNOWAIT);
  semctl(semaphore, 0, IPC_RMID);
  msgctl(queue, IPC_RMID, nullptr);
  expect_child_succeeds(child);
}

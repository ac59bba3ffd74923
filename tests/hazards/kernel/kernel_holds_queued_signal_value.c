// Blocks held only as the sigval of a pending signal survive, whichever call queued it.
#include "case.h"

#include <fcntl.h>
#include <mqueue.h>
#include <netdb.h>
#include <sys/syscall.h>

constexpr size_t SIGNALS_PER_CALL = 16;

static struct sigevent get_event(union sigval value) {
  return (struct sigevent){
      .sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGRTMIN, .sigev_value = value};
}

static void with_sigqueue(union sigval value) { MUST(sigqueue(getpid(), SIGRTMIN, value) == 0); }

static void with_pthread_sigqueue(union sigval value) {
  MUST(pthread_sigqueue(pthread_self(), SIGRTMIN, value) == 0);
}

static void with_pidfd(union sigval value) {
  siginfo_t info = {.si_signo = SIGRTMIN, .si_code = SI_QUEUE};
  info.si_value = value;
  MUST(syscall(SYS_pidfd_send_signal, syscall(SYS_pidfd_open, getpid(), 0), SIGRTMIN, &info, 0) ==
       0);
}

static void with_mq_notify(union sigval value) {
  char name[32];
  snprintf(name, sizeof name, "/case-%d", getpid());
  mqd_t queue = mq_open(name, O_RDWR | O_CREAT | O_EXCL, 0600,
                        &(struct mq_attr){.mq_maxmsg = 1, .mq_msgsize = 1});
  if (queue < 0) SKIP("mq_open failed: %m");
  struct sigevent event = get_event(value);
  MUST(mq_unlink(name) == 0 && mq_notify(queue, &event) == 0 && mq_send(queue, "x", 1, 0) == 0);
  mq_close(queue);
}

// A numeric host needs no resolver.
static void with_getaddrinfo_a(union sigval value) {
  struct gaicb request = {.ar_name = "127.0.0.1",
                          .ar_request = &(struct addrinfo){.ai_flags = AI_NUMERICHOST}};
  struct sigevent event = get_event(value);
  MUST(getaddrinfo_a(GAI_NOWAIT, &(struct gaicb*){&request}, 1, &event) == 0);
  while (gai_error(&request) == EAI_INPROGRESS) usleep(100);
}

static void (*const SENDERS[])(union sigval) = {with_sigqueue, with_pthread_sigqueue, with_pidfd,
                                                with_mq_notify, with_getaddrinfo_a};

// Signals arrive in any order, so all canaries have one pattern.
OPAQUE void queue_canary(size_t index) {
  SENDERS[index % COUNT_OF(SENDERS)]((union sigval){.sival_ptr = allocate_canary(0)});
}

int main() {
  sigset_t signals = block_signal(SIGRTMIN);
  for (size_t i = 0; i < COUNT_OF(SENDERS) * SIGNALS_PER_CALL; i++) queue_canary(i);
  leak_bytes(LEAK_BYTES / 2);
  for (size_t i = 0; i < COUNT_OF(SENDERS) * SIGNALS_PER_CALL; i++) {
    siginfo_t info;
    MUST(sigtimedwait(&signals, &info, &(struct timespec){.tv_sec = 10}) == SIGRTMIN);
    check_canary(info.si_value.sival_ptr, 0);
  }
}

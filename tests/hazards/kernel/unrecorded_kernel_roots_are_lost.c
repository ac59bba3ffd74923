// Negative controls: with an inline system call, which gcmalloc cannot record, nothing else in the
// cases of this directory keeps the canaries.
#include "inline_call.h"

#include <sys/epoll.h>
#include <sys/eventfd.h>

constexpr size_t COUNT = 64;

static int ends[2], poller;

OPAQUE void send_to_pipe(size_t id) {
  void* canary = allocate_canary(id);
  MUST(call_inline(SYS_write, ends[1], (long)&canary, sizeof canary, 0, 0, 0) == sizeof canary);
}

static void* receive_from_pipe(void) {
  void* canary;
  MUST(read(ends[0], &canary, sizeof canary) == sizeof canary);
  return canary;
}

OPAQUE void send_to_poller(size_t id) {
  struct epoll_event event = {.events = EPOLLIN | EPOLLONESHOT, .data.ptr = allocate_canary(id)};
  MUST(call_inline(SYS_epoll_ctl, poller, EPOLL_CTL_ADD, eventfd(1, 0), (long)&event, 0, 0) == 0);
}

static void* receive_from_poller(void) {
  struct epoll_event event;
  MUST(epoll_wait(poller, &event, 1, 0) == 1);
  return event.data.ptr;
}

OPAQUE void send_as_signal(size_t id) {
  siginfo_t info = {.si_code = SI_QUEUE};
  info.si_value.sival_ptr = allocate_canary(id);
  MUST(call_inline(SYS_rt_sigqueueinfo, getpid(), SIGRTMIN, (long)&info, 0, 0, 0) == 0);
}

static void* receive_signal(void) {
  sigset_t signals = block_signal(SIGRTMIN);
  siginfo_t info;
  MUST(sigwaitinfo(&signals, &info) == SIGRTMIN);
  return info.si_value.sival_ptr;
}

static const struct {
  void (*send)(size_t id);
  void* (*receive)(void);
} KINDS[] = {{send_to_pipe, receive_from_pipe},
             {send_to_poller, receive_from_poller},
             {send_as_signal, receive_signal}};

static void check_kind(size_t index) {
  for (size_t id = 0; id < COUNT; id++) KINDS[index].send(id);
  leak_bytes(CYCLE_BYTES);
  for (size_t id = 0; id < COUNT; id++) check_canary(KINDS[index].receive(), id);
}

int main() {
  block_signal(SIGRTMIN);
  MUST(pipe(ends) == 0 && (poller = epoll_create1(0)) >= 0);
  for (size_t index = 0; index < COUNT_OF(KINDS); index++) expect_canary_is_lost(check_kind, index);
}

// Blocks held only as data.ptr of epoll registrations survive.
#include "case.h"

#include <sys/epoll.h>
#include <sys/eventfd.h>

OPAQUE int watch_new_source(int poller, size_t id) {
  int source = eventfd(0, 0);
  struct epoll_event event = {.events = EPOLLIN | EPOLLONESHOT, .data.ptr = allocate_canary(id)};
  MUST(epoll_ctl(poller, EPOLL_CTL_ADD, source, &event) == 0);
  return source;
}

int main() {
  int poller = epoll_create1(0), sources[CANARY_COUNT];
  for (size_t i = 0; i < CANARY_COUNT; i++) sources[i] = watch_new_source(poller, i);
  leak_bytes(LEAK_BYTES);
  for (size_t i = 0; i < CANARY_COUNT; i++) {
    struct epoll_event event;
    MUST(eventfd_write(sources[i], 1) == 0 && epoll_wait(poller, &event, 1, 0) == 1);
    check_canary(event.data.ptr, i);
  }
}

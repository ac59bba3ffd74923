// Blocks held only as aio_data of Linux AIO requests survive, in flight and once complete.
// Cycles complete meanwhile, unless the context bypasses libc.
#include "inline_call.h"

#include <linux/aio_abi.h>
#include <poll.h>
#include <sys/eventfd.h>

constexpr size_t REQUESTS = 64;

typedef long system_call(long number, long first, long second, long third, long fourth, long fifth,
                         long sixth);

static long call_libc(long number, long first, long second, long third, long fourth, long fifth,
                      long sixth) {
  return syscall(number, first, second, third, fourth, fifth, sixth);
}

OPAQUE int poll_new_source(system_call* call, long context, size_t id) {
  int source = eventfd(0, 0);
  struct iocb request = {.aio_data = (uintptr_t)allocate_canary(id),
                         .aio_lio_opcode = IOCB_CMD_POLL,
                         .aio_fildes = (uint32_t)source,
                         .aio_buf = POLLIN};
  MUST(call(SYS_io_submit, context, 1, (long)&(struct iocb*){&request}, 0, 0, 0) == 1);
  return source;
}

static void expect_requests_hold(system_call* call) {
  long context = 0;
  if (call(SYS_io_setup, REQUESTS, (long)&context, 0, 0, 0, 0) != 0)
    SKIP("Linux AIO is unavailable: %m");
  int sources[REQUESTS];
  for (size_t i = 0; i < REQUESTS; i++) sources[i] = poll_new_source(call, context, i);
  leak_bytes(CYCLE_BYTES);
  for (size_t i = 0; i < REQUESTS; i++) MUST(eventfd_write(sources[i], 1) == 0);
  leak_bytes(CYCLE_BYTES);
  for (size_t i = 0; i < REQUESTS; i++) {
    struct io_event event;
    MUST(call(SYS_io_getevents, context, 1, 1, (long)&event, 0, 0) == 1);
    check_canary((void*)event.data, i);
  }
}

int main() {
  expect_requests_hold(call_libc);
  is_cycle_required = false;
  expect_requests_hold(call_inline);
}

// POSIX AIO requests survive while in flight, and the values of their completion signals after
// glibc has reused its own records of the requests.
#include "case.h"

#include <aio.h>

constexpr size_t REQUEST_COUNT = 32;

struct request {
  struct aiocb control;
  void* canary;
  char byte;
};
static_assert(sizeof(struct request) <= BLOCK);

OPAQUE void submit_request(int source, size_t id) {
  struct request* request = allocate_filled(BLOCK);
  struct sigevent event = {
      .sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGRTMIN, .sigev_value.sival_ptr = request};
  bool is_listed = id % 2;
  *request = (struct request){.control = {.aio_fildes = source,
                                          .aio_lio_opcode = LIO_READ,
                                          .aio_buf = &request->byte,
                                          .aio_nbytes = 1,
                                          .aio_sigevent = event},
                              .canary = allocate_canary(id)};
  if (is_listed) request->control.aio_sigevent = (struct sigevent){.sigev_notify = SIGEV_NONE};
  MUST(is_listed ? lio_listio(LIO_NOWAIT, &(struct aiocb*){&request->control}, 1, &event) == 0
                 : aio_read(&request->control) == 0);
}

// Has as many requests in flight at once as before, so that glibc overwrites each of its records.
static void reuse_request_records(int ends[2]) {
  static struct aiocb controls[2 * REQUEST_COUNT];
  static char bytes[COUNT_OF(controls)];
  for (size_t i = 0; i < COUNT_OF(controls); i++) {
    controls[i] = (struct aiocb){.aio_fildes = ends[0],
                                 .aio_buf = &bytes[i],
                                 .aio_nbytes = 1,
                                 .aio_sigevent.sigev_notify = SIGEV_NONE};
    MUST(aio_read(&controls[i]) == 0);
  }
  MUST(write(ends[1], bytes, sizeof bytes) == sizeof bytes);
  for (size_t i = 0; i < COUNT_OF(controls); i++)
    while (aio_error(&controls[i]) == EINPROGRESS) usleep(100);
}

int main() {
  sigset_t signals = block_signal(SIGRTMIN);
  int ends[2];
  MUST(pipe(ends) == 0);
  for (size_t id = 0; id < REQUEST_COUNT; id++) submit_request(ends[0], id);
  leak_bytes(CYCLE_BYTES);
  for (size_t id = 0; id < REQUEST_COUNT; id++) MUST(write(ends[1], "x", 1) == 1);
  // Requests on one descriptor complete in order, so the second round finds every record free.
  for (int round = 0; round < 2; round++) reuse_request_records(ends);
  leak_bytes(CYCLE_BYTES);
  for (size_t id = 0; id < REQUEST_COUNT; id++) {
    siginfo_t info;
    MUST(sigtimedwait(&signals, &info, &(struct timespec){.tv_sec = 10}) == SIGRTMIN);
    struct request* request = info.si_value.sival_ptr;
    EXPECT(request->byte == 'x', "request %zu was reused", id);
    MUST(aio_return(&request->control) == 1);
    check_canary(request->canary, id);
  }
}

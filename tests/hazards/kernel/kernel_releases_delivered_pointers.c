// A block that leaks after the kernel has handed its pointer back is reclaimed.
#include "ring.h"

#include <linux/aio_abi.h>
#include <poll.h>
#include <sys/epoll.h>

static struct ring ring;
static aio_context_t context;
static int ends[2], poller;

// Passes 1 MiB through the kernel, a quarter by each mechanism, and leaks it.
static void leak_through_kernel(void) {
  constexpr size_t size = 64 * KIB;
  for (size_t i = 0; i < 4; i++) {
    submit_request(&ring, (struct io_uring_sqe){.opcode = IORING_OP_NOP,
                                                .user_data = (uintptr_t)allocate_filled(size)});
    take_completion(&ring);

    struct iocb request = {.aio_data = (uintptr_t)allocate_filled(size),
                           .aio_lio_opcode = IOCB_CMD_POLL,
                           .aio_fildes = (uint32_t)ends[1],
                           .aio_buf = POLLOUT};
    MUST(syscall(SYS_io_submit, context, 1L, &(struct iocb*){&request}) == 1);
    MUST(syscall(SYS_io_getevents, context, 1L, 1L, &(struct io_event){}, nullptr) == 1);

    void* block = allocate_filled(size);
    MUST(write(ends[1], &block, sizeof block) == sizeof block);
    MUST(read(ends[0], &block, sizeof block) == sizeof block);

    struct epoll_event event = {.data.ptr = allocate_filled(size)};
    MUST(epoll_ctl(poller, EPOLL_CTL_MOD, ends[0], &event) == 0);
  }
}

int main() {
  ring = create_ring(8, false);
  if (syscall(SYS_io_setup, 8, &context) != 0) SKIP("Linux AIO is unavailable: %m");
  MUST(pipe(ends) == 0 && (poller = epoll_create1(0)) >= 0);
  MUST(epoll_ctl(poller, EPOLL_CTL_ADD, ends[0], &(struct epoll_event){}) == 0);
  // If one mechanism kept its blocks, they alone would exceed the bound.
  for (size_t round = 0; round < 512; round++) leak_through_kernel();
  struct rusage usage;
  MUST(getrusage(RUSAGE_SELF, &usage) == 0);
  EXPECT(usage.ru_maxrss < 120 * 1024, "%ld MiB resident after leaking 512 MiB",
         usage.ru_maxrss / 1024);
}

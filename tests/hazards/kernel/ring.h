// A minimal io_uring client, which makes its system calls through libc or inline.
#pragma once

#include "inline_call.h"

#include <linux/io_uring.h>

struct ring {
  bool bypasses_libc;
  int descriptor;
  struct io_uring_params layout;
  char* queues;
  struct io_uring_sqe* entries;
};

static inline long call_kernel(const struct ring* ring, long number, long first, long second,
                               long third, long fourth, long fifth, long sixth) {
  return ring->bypasses_libc ? call_inline(number, first, second, third, fourth, fifth, sixth)
                             : syscall(number, first, second, third, fourth, fifth, sixth);
}

static inline void* map_ring_part(const struct ring* ring, size_t size, long offset) {
  long address = call_kernel(ring, SYS_mmap, 0, (long)size, PROT_READ | PROT_WRITE, MAP_SHARED,
                             ring->descriptor, offset);
  MUST(address > 0);
  return (void*)address;
}

static inline struct ring create_ring(unsigned entry_count, bool bypasses_libc) {
  struct ring ring = {.bypasses_libc = bypasses_libc};
  ring.descriptor =
      (int)call_kernel(&ring, SYS_io_uring_setup, entry_count, (long)&ring.layout, 0, 0, 0, 0);
  if (ring.descriptor < 0) SKIP("io_uring is unavailable: %m");
  if (!(ring.layout.features & IORING_FEAT_RSRC_TAGS)) SKIP("io_uring predates Linux 5.13");
  ring.queues = map_ring_part(&ring, ring.layout.sq_off.array + entry_count * sizeof(unsigned),
                              IORING_OFF_SQ_RING);
  ring.entries = map_ring_part(&ring, entry_count * sizeof *ring.entries, IORING_OFF_SQES);
  return ring;
}

static inline atomic_uint* get_ring_index(const struct ring* ring, unsigned offset) {
  return (atomic_uint*)(ring->queues + offset);
}

// The index array is all zeroes, so entry 0 serves every time. It is cleared afterwards.
static inline void submit_request(const struct ring* ring, struct io_uring_sqe request) {
  ring->entries[0] = request;
  ++*get_ring_index(ring, ring->layout.sq_off.tail);
  MUST(call_kernel(ring, SYS_io_uring_enter, ring->descriptor, 1, 0, 0, 0, 0) == 1);
  explicit_bzero(ring->entries, sizeof *ring->entries);
}

struct completion {
  uint64_t user_data;
  int res;
  unsigned flags;
};

static inline struct completion take_completion(const struct ring* ring) {
  atomic_uint* head = get_ring_index(ring, ring->layout.cq_off.head);
  while (*head == *get_ring_index(ring, ring->layout.cq_off.tail))
    call_kernel(ring, SYS_io_uring_enter, ring->descriptor, 0, 1, IORING_ENTER_GETEVENTS, 0, 0);
  const struct completion* completions = (void*)(ring->queues + ring->layout.cq_off.cqes);
  struct completion completion = completions[*head % ring->layout.cq_entries];
  ++*head;
  return completion;
}

// Completes enough requests to overwrite every entry of the completion queue.
static inline void overwrite_completions(const struct ring* ring) {
  for (unsigned i = 0; i < ring->layout.cq_entries; i++) {
    submit_request(ring, (struct io_uring_sqe){.opcode = IORING_OP_NOP});
    take_completion(ring);
  }
}

// Submits a read of a new pipe into a canary's first word. Returns the pipe's writing end.
OPAQUE int start_canary_read(const struct ring* ring, size_t id) {
  int ends[2];
  MUST(pipe(ends) == 0);
  uint64_t* canary = allocate_canary(id);
  *canary = 0;
  submit_request(ring, (struct io_uring_sqe){.opcode = IORING_OP_READ,
                                             .fd = ends[0],
                                             .addr = (uintptr_t)canary,
                                             .len = sizeof *canary,
                                             .user_data = (uintptr_t)canary});
  return ends[1];
}

OPAQUE void finish_canary_read(const struct ring* ring, int pipe_end, size_t id) {
  MUST(write(pipe_end, &(uint64_t){get_pattern(id, 0)}, sizeof(uint64_t)) == sizeof(uint64_t));
  struct completion completion = take_completion(ring);
  MUST(completion.res == sizeof(uint64_t));
  check_canary((void*)completion.user_data, id);
}

// Submits a multishot poll of a new pipe with a canary as its user_data. Returns the writing end.
OPAQUE int start_canary_poll(const struct ring* ring, size_t id) {
  int ends[2];
  MUST(pipe(ends) == 0);
  submit_request(ring, (struct io_uring_sqe){.opcode = IORING_OP_POLL_ADD,
                                             .fd = ends[0],
                                             .len = IORING_POLL_ADD_MULTI,
                                             .poll32_events = 1,  // POLLIN
                                             .user_data = (uintptr_t)allocate_canary(id)});
  return ends[1];
}

OPAQUE void trigger_canary_poll(const struct ring* ring, int pipe_end, size_t id) {
  MUST(write(pipe_end, "x", 1) == 1);
  struct completion completion = take_completion(ring);
  MUST(completion.flags & IORING_CQE_F_MORE);
  check_canary((void*)completion.user_data, id);
}

// Each multishot poll has completed once and is still in flight, so the ring's counts of
// submissions and completions are equal, and no completion is left to show why.
OPAQUE void expect_multishot_requests_hold(const struct ring* ring) {
  int pipes[32];
  for (size_t id = 0; id < COUNT_OF(pipes); id++) pipes[id] = start_canary_poll(ring, id);
  for (size_t id = 0; id < COUNT_OF(pipes); id++) trigger_canary_poll(ring, pipes[id], id);
  overwrite_completions(ring);
  leak_bytes(CYCLE_BYTES);
  for (size_t id = 0; id < COUNT_OF(pipes); id++) trigger_canary_poll(ring, pipes[id], id);
}

OPAQUE void expect_reads_hold(const struct ring* ring) {
  int pipes[64];
  for (size_t id = 0; id < COUNT_OF(pipes); id++) pipes[id] = start_canary_read(ring, id);
  leak_bytes(CYCLE_BYTES);
  for (size_t id = 0; id < COUNT_OF(pipes); id++) finish_canary_read(ring, pipes[id], id);
}

// A block survives while its only pointer is in the kernel, whichever call sent it there.
#include "ring.h"

#include <aio.h>
#include <fcntl.h>
#include <mqueue.h>
#include <sys/eventfd.h>
#include <sys/msg.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <termios.h>

constexpr size_t CHANNELS_PER_CALL = 8;
constexpr size_t SIZE = sizeof(void*);

static struct ring ring;

// Each of these opens a channel, sends `*message` into it and returns its receiving end.

static int open_pipe(int* receiver) {
  int ends[2];
  MUST(pipe(ends) == 0);
  *receiver = ends[0];
  return ends[1];
}

static int with_sendmmsg(void** message) {
  int ends[2];
  MUST(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
  struct iovec parts[] = {{"", 0}, {message, SIZE}};
  struct mmsghdr messages[] = {{.msg_hdr = {.msg_iov = &parts[0], .msg_iovlen = 1}},
                               {.msg_hdr = {.msg_iov = &parts[1], .msg_iovlen = 1}}};
  MUST(sendmmsg(ends[1], messages, 2, 0) == 2);
  return ends[0];
}

static int with_pwritev2(void** message) {
  int receiver;
  MUST(pwritev2(open_pipe(&receiver), &(struct iovec){message, SIZE}, 1, -1, 0) == SIZE);
  return receiver;
}

static int with_syscall(void** message) {
  int receiver;
  MUST(syscall(SYS_write, open_pipe(&receiver), message, SIZE) == SIZE);
  return receiver;
}

// The pipe refers to the buffer's page, so the buffer has to survive too.
static int with_vmsplice(void** message) {
  int receiver;
  void* buffer = memcpy(allocate_filled(BLOCK), message, SIZE);
  MUST(vmsplice(open_pipe(&receiver), &(struct iovec){buffer, SIZE}, 1, 0) == SIZE);
  return receiver;
}

static int with_splice(void** message) {
  int first = with_syscall(message), second;
  MUST(splice(first, nullptr, open_pipe(&second), nullptr, SIZE, 0) == SIZE);
  return second;
}

static int with_tee(void** message) {
  int first = with_syscall(message), second;
  MUST(tee(first, open_pipe(&second), SIZE, 0) == SIZE && read(first, message, SIZE) == SIZE);
  return second;
}

static int with_eventfd(void** message) {
  int counter = eventfd(0, 0);
  MUST(eventfd_write(counter, (uintptr_t)*message) == 0);
  return counter;
}

static int with_pseudoterminal(void** message) {
  int master = posix_openpt(O_RDWR | O_NOCTTY);
  if (master < 0) return -1;
  MUST(unlockpt(master) == 0);
  int terminal = open(ptsname(master), O_RDWR | O_NOCTTY);
  struct termios settings;
  MUST(tcgetattr(terminal, &settings) == 0);
  cfmakeraw(&settings);
  MUST(tcsetattr(terminal, TCSANOW, &settings) == 0 && write(master, message, SIZE) == SIZE);
  return terminal;
}

static int with_aio_write(void** message) {
  int receiver;
  struct aiocb request = {.aio_fildes = open_pipe(&receiver),
                          .aio_buf = message,
                          .aio_nbytes = SIZE,
                          .aio_sigevent.sigev_notify = SIGEV_NONE};
  MUST(aio_write(&request) == 0);
  while (aio_error(&request) == EINPROGRESS) usleep(100);
  return receiver;
}

static int with_io_uring(void** message) {
  int receiver;
  submit_request(&ring, (struct io_uring_sqe){.opcode = IORING_OP_WRITE,
                                              .fd = open_pipe(&receiver),
                                              .addr = (uintptr_t)message,
                                              .len = SIZE});
  MUST(take_completion(&ring).res == SIZE);
  return receiver;
}

static int with_mq_send(void** message) {
  char name[32];
  snprintf(name, sizeof name, "/case-%d", getpid());
  mqd_t queue = mq_open(name, O_RDWR | O_CREAT | O_EXCL, 0600,
                        &(struct mq_attr){.mq_maxmsg = 1, .mq_msgsize = SIZE});
  if (queue < 0) return -1;
  MUST(mq_unlink(name) == 0 && mq_send(queue, (char*)message, SIZE, 0) == 0);
  return queue;
}

struct typed_message {
  long type;
  void* pointer;
};

static int with_msgsnd(void** message) {
  int queue = msgget(IPC_PRIVATE, 0600);
  if (queue >= 0) MUST(msgsnd(queue, &(struct typed_message){1, *message}, SIZE, 0) == 0);
  return queue;
}

static int (*const SENDERS[])(void**) = {
    with_sendmmsg, with_pwritev2,       with_syscall,   with_vmsplice, with_splice, with_tee,
    with_eventfd,  with_pseudoterminal, with_aio_write, with_mq_send,  with_msgsnd, with_io_uring};

OPAQUE int send_canary(size_t id) {
  void* canary = allocate_canary(id);
  return SENDERS[id / CHANNELS_PER_CALL](&canary);
}

static void* receive_canary(size_t id, int receiver) {
  int (*sender)(void**) = SENDERS[id / CHANNELS_PER_CALL];
  struct typed_message message;
  if (sender == with_msgsnd) {
    MUST(msgrcv(receiver, &message, SIZE, 0, 0) == SIZE &&
         msgctl(receiver, IPC_RMID, nullptr) == 0);
  } else if (sender == with_mq_send) {
    MUST(mq_receive(receiver, (char*)&message.pointer, SIZE, nullptr) == SIZE);
  } else {
    MUST(read(receiver, &message.pointer, SIZE) == SIZE);
  }
  return message.pointer;
}

int main() {
  // A container may deny io_uring, whose sender is the last.
  bool has_io_uring = syscall(SYS_io_uring_setup, 0, nullptr) == -1 && errno == EFAULT;
  if (has_io_uring) ring = create_ring(8, false);
  size_t count = (COUNT_OF(SENDERS) - !has_io_uring) * CHANNELS_PER_CALL;
  int receivers[COUNT_OF(SENDERS) * CHANNELS_PER_CALL];
  for (size_t id = 0; id < count; id++) receivers[id] = send_canary(id);
  leak_bytes(LEAK_BYTES / 2);
  // All queues are removed before a check can fail.
  void* canaries[COUNT_OF(receivers)];
  for (size_t id = 0; id < count; id++)
    if (receivers[id] >= 0) canaries[id] = receive_canary(id, receivers[id]);
  for (size_t id = 0; id < count; id++)
    if (receivers[id] >= 0) check_canary(canaries[id], id);
}

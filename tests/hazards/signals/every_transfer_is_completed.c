// Each kind of blocking transfer that has moved some data when a pause comes moves all of it.
#include "case.h"

#include <fcntl.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <sys/uio.h>

constexpr size_t SIZE = 512 * KIB;
constexpr size_t HALF = SIZE / 2;

static unsigned char message[SIZE];
static const struct iovec halves[] = {{message, HALF}, {message + HALF, HALF}};

ssize_t __recv_chk(int socket, void* data, size_t size, size_t capacity, int flags);

// Each returns the number of bytes that it moved.

static ssize_t use_pwritev2(int socket, unsigned char*) {
  return pwritev2(socket, halves, 2, -1, 0);
}

static ssize_t use_sendmmsg(int socket, unsigned char*) {
  struct mmsghdr messages[2] = {};
  for (size_t i = 0; i < 2; i++)
    messages[i].msg_hdr = (struct msghdr){.msg_iov = (struct iovec*)&halves[i], .msg_iovlen = 1};
  MUST(sendmmsg(socket, messages, 2, 0) > 0);
  return messages[0].msg_len + messages[1].msg_len;
}

static ssize_t use_splice(int socket, unsigned char*) {
  int ends[2];
  MUST(pipe(ends) == 0 && fcntl(ends[1], F_SETPIPE_SZ, SIZE) >= 0);
  MUST(write(ends[1], message, SIZE) == SIZE);
  return splice(ends[0], nullptr, socket, nullptr, SIZE, 0);
}

static ssize_t use_fortified_recv(int socket, unsigned char* buffer) {
  return __recv_chk(socket, buffer, SIZE, SIZE, MSG_WAITALL);
}

static ssize_t use_low_water_mark(int socket, unsigned char* buffer) {
  MUST(setsockopt(socket, SOL_SOCKET, SO_RCVLOWAT, &(int){SIZE}, sizeof(int)) == 0);
  return read(socket, buffer, SIZE);
}

static ssize_t use_recvmmsg(int socket, unsigned char* buffer) {
  struct iovec parts[] = {{buffer, KIB}, {buffer + KIB, KIB}};
  struct mmsghdr messages[] = {{.msg_hdr = {.msg_iov = parts, .msg_iovlen = 1}},
                               {.msg_hdr = {.msg_iov = parts + 1, .msg_iovlen = 1}}};
  return recvmmsg(socket, messages, 2, 0, nullptr) * (ssize_t)KIB;
}

static struct transfer {
  const char* name;
  ssize_t (*call)(int socket, unsigned char* buffer);
  bool is_receive;
  int type;
  size_t size;
  int ends[2];
  pthread_t thread;
} transfers[] = {
    {"pwritev2", use_pwritev2, false, SOCK_STREAM, SIZE, {}, 0},
    {"sendmmsg", use_sendmmsg, false, SOCK_STREAM, SIZE, {}, 0},
    {"splice", use_splice, false, SOCK_STREAM, SIZE, {}, 0},
    {"__recv_chk", use_fortified_recv, true, SOCK_STREAM, SIZE, {}, 0},
    {"read with SO_RCVLOWAT", use_low_water_mark, true, SOCK_STREAM, SIZE, {}, 0},
    {"recvmmsg", use_recvmmsg, true, SOCK_DGRAM, 2 * KIB, {}, 0},
};

static void* run_transfer(void* argument) {
  struct transfer* transfer = argument;
  unsigned char* buffer = allocate_filled(SIZE);
  ssize_t size = transfer->call(transfer->ends[0], buffer);
  EXPECT(size == (ssize_t)transfer->size, "%s moved %zd of %zu bytes", transfer->name, size,
         transfer->size);
  EXPECT(!transfer->is_receive || memcmp(buffer, message, transfer->size) == 0,
         "%s received other bytes", transfer->name);
  return nullptr;
}

int main() {
  for (size_t i = 0; i < SIZE; i++) message[i] = (unsigned char)(i % 251);
  for (struct transfer* each = transfers; each < transfers + COUNT_OF(transfers); each++) {
    MUST(socketpair(AF_UNIX, each->type, 0, each->ends) == 0);
    MUST(setsockopt(each->ends[0], SOL_SOCKET, SO_SNDBUF, &(int){16 * KIB}, sizeof(int)) == 0);
    if (each->is_receive) MUST(write(each->ends[1], message, KIB) == KIB);
    each->thread = start_thread(run_transfer, each);
  }
  static unsigned char buffer[SIZE];
  int zeros = open("/dev/zero", O_RDONLY);
  pthread_t leaking_thread = start_leaking_thread();
  while (is_leaking) {
    MUST(getrandom(buffer, SIZE, 0) == SIZE && read(zeros, buffer, SIZE) == SIZE);
    usleep(1000);
  }
  join_thread(leaking_thread);
  for (struct transfer* each = transfers; each < transfers + COUNT_OF(transfers); each++) {
    if (each->is_receive) {
      MUST(write(each->ends[1], message + KIB, each->size - KIB) == (ssize_t)(each->size - KIB));
    } else {
      MUST(recv(each->ends[1], buffer, SIZE, MSG_WAITALL) == SIZE);
      EXPECT(memcmp(buffer, message, SIZE) == 0, "%s sent other bytes", each->name);
    }
    join_thread(each->thread);
  }
}

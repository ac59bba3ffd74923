// A big write, send or recv(MSG_WAITALL) that blocks half-way through collections moves every byte.
#include "case.h"

#include <sys/socket.h>

constexpr size_t SIZE = 4 * MIB;

static unsigned char message[SIZE];
static int pipe_ends[2], full_socket[2], slow_socket[2];

static void* write_to_pipe(void*) {
  ssize_t count = write(pipe_ends[1], message, SIZE);
  EXPECT(count == SIZE, "write returned %zd", count);
  return nullptr;
}

static void* send_to_socket(void*) {
  ssize_t count = send(full_socket[1], message, SIZE, 0);
  EXPECT(count == SIZE, "send returned %zd", count);
  return nullptr;
}

static void* receive_all(void*) {
  static unsigned char received[SIZE];
  ssize_t count = recv(slow_socket[0], received, SIZE, MSG_WAITALL);
  EXPECT(count == SIZE, "recv returned %zd", count);
  EXPECT(memcmp(received, message, SIZE) == 0, "recv delivered other bytes");
  return nullptr;
}

static void expect_message(int source) {
  for (size_t done = 0; done < SIZE;) {
    unsigned char part[16 * KIB];
    ssize_t count = read(source, part, sizeof part);
    MUST(count > 0 && (size_t)count <= SIZE - done);
    EXPECT(memcmp(part, message + done, (size_t)count) == 0, "other bytes arrived at %zu", done);
    done += (size_t)count;
  }
}

int main() {
  for (size_t i = 0; i < SIZE; i++) message[i] = (unsigned char)(i % 251);
  MUST(pipe(pipe_ends) == 0);
  MUST(socketpair(AF_UNIX, SOCK_STREAM, 0, full_socket) == 0);
  MUST(socketpair(AF_UNIX, SOCK_STREAM, 0, slow_socket) == 0);
  MUST(write(slow_socket[1], message, KIB) == KIB);
  pthread_t threads[] = {start_thread(write_to_pipe, nullptr),
                         start_thread(send_to_socket, nullptr), start_thread(receive_all, nullptr)};
  join_thread(start_leaking_thread());
  expect_message(pipe_ends[0]);
  expect_message(full_socket[0]);
  MUST(write(slow_socket[1], message + KIB, SIZE - KIB) == SIZE - KIB);
  for (size_t i = 0; i < COUNT_OF(threads); i++) join_thread(threads[i]);
}

// An HTTP server with a thread for each connection that never calls free. Each request replaces
// one session of a shared table, after checking that the old one is intact.
//
// Usage: leaking-server PORT
#define _GNU_SOURCE
#include <err.h>
#include <netinet/in.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

constexpr size_t SESSIONS = 1024;
constexpr size_t MAX_REQUEST = 1024;
constexpr unsigned REQUESTS_PER_CONNECTION = 1000;  // Keeps threads starting and ending.

struct session {
  size_t number;
  unsigned char* state;
};

static struct session* _Atomic sessions[SESSIONS];
static atomic_size_t requests;

[[noreturn]] static void die(const char* why) {
  fprintf(stderr, "leaking-server: %s\n", why);
  abort();
}

static void* allocate(size_t size) {
  void* block = malloc(size);
  if (!block) die("out of memory");
  return block;
}

static size_t state_size(size_t number) { return 16 + number * 7919 % 4000; }
static unsigned char state_byte(size_t number) { return (unsigned char)(1 + number % 199); }

static struct session* new_session(size_t number) {
  struct session* session = allocate(sizeof *session);
  *session = (struct session){number, allocate(state_size(number))};
  memset(session->state, state_byte(number), state_size(number));
  return session;
}

static void check_session(const struct session* session, size_t slot) {
  if (session->number % SESSIONS != slot) die("a live session was reused");
  for (size_t i = 0; i < state_size(session->number); i++)
    if (session->state[i] != state_byte(session->number)) die("a live session's state was reused");
}

static bool read_request(int client) {
  char* request = allocate(MAX_REQUEST);
  for (size_t length = 0; !memmem(request, length, "\r\n\r\n", 4);) {
    ssize_t count = read(client, request + length, MAX_REQUEST - length);
    if (count <= 0) return false;
    length += (size_t)count;
  }
  return true;
}

static bool respond(int client, bool last) {
  size_t number = requests++, slot = number % SESSIONS;
  struct session* old = atomic_exchange(&sessions[slot], new_session(number));
  if (old) check_session(old, slot);

  char* response;
  int length =
      asprintf(&response, "HTTP/1.1 200 OK\r\nConnection: %s\r\nContent-Length: 17\r\n\r\n%016zx\n",
               last ? "close" : "keep-alive", number);
  if (length < 0) die("out of memory");
  return send(client, response, (size_t)length, MSG_NOSIGNAL) == length;
}

static void* serve(void* argument) {
  int client = (int)(intptr_t)argument;
  for (unsigned left = REQUESTS_PER_CONNECTION; left > 0; left--)
    if (!read_request(client) || !respond(client, left == 1)) break;
  close(client);
  return nullptr;
}

static void quit(int) { _exit(0); }

int main(int argc, char** argv) {
  if (argc != 2) errx(2, "usage: leaking-server PORT");
  signal(SIGTERM, quit);
  struct sockaddr_in address = {.sin_family = AF_INET,
                                .sin_port = htons((uint16_t)strtol(argv[1], nullptr, 10)),
                                .sin_addr = {htonl(INADDR_LOOPBACK)}};
  int listener = socket(AF_INET, SOCK_STREAM, 0);
  if (bind(listener, (struct sockaddr*)&address, sizeof address) != 0 || listen(listener, 64) != 0)
    err(1, "cannot listen on port %s", argv[1]);
  for (;;) {
    int client = accept(listener, nullptr, nullptr);
    if (client < 0) err(1, "accept");
    pthread_t thread;
    if (pthread_create(&thread, nullptr, serve, (void*)(intptr_t)client) != 0)
      die("cannot start a thread");
    pthread_detach(thread);
  }
}

// A transfer that was continued after a pause still ends with the program's signal, even with
// SA_RESTART, and is still a cancellation point.
#include "case.h"

constexpr size_t SIZE = MIB;
static atomic_bool has_returned;

static void handle_signal(int) {}

static void* write_to_full_pipe(void*) {
  static char data[SIZE];
  int ends[2];
  MUST(pipe(ends) == 0);
  ssize_t size = write(ends[1], data, SIZE);
  EXPECT(size > 0 && size < (ssize_t)SIZE, "write returned %zd: %m", size);
  pthread_testcancel();
  has_returned = true;
  return nullptr;
}

int main() {
  MUST(signal(SIGUSR1, handle_signal) != SIG_ERR);
  pthread_t signalled = start_thread(write_to_full_pipe, nullptr);
  pthread_t cancelled = start_thread(write_to_full_pipe, nullptr);
  leak_bytes(CYCLE_BYTES);
  EXPECT(!has_returned, "a pause ended the write");
  for (; !has_returned; usleep(1000)) pthread_kill(signalled, SIGUSR1);
  join_thread(signalled);
  MUST(pthread_cancel(cancelled) == 0);
  MUST(join_thread(cancelled) == PTHREAD_CANCELED);
}

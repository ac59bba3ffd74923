// The process exits, running its exit handlers, when its last own thread calls pthread_exit.
#include "case.h"

static volatile bool* handler_ran;

static void exit_handler() { *handler_ran = true; }

static void* last_thread(void*) {
  leak_bytes(LEAK_BYTES / 2);
  pthread_exit(nullptr);
}

int main() {
  handler_ran = map_anonymous(sizeof *handler_ran, MAP_SHARED);
  pid_t child = fork();
  if (child == 0) {
    MUST(atexit(exit_handler) == 0);
    leak_bytes(LEAK_BYTES / 2);
    start_thread(last_thread, nullptr);
    pthread_exit(nullptr);
  }
  expect_child_succeeds(child);
  EXPECT(*handler_ran, "the exit handler did not run");
}

// A pending cancellation is not acted on inside malloc, even when malloc collects.
#include "case.h"

static atomic_bool completed;

static void* run_thread(void*) {
  MUST(pthread_cancel(pthread_self()) == 0);
  leak_bytes(LEAK_BYTES);
  completed = true;
  pthread_testcancel();
  return nullptr;
}

int main() {
  EXPECT(join_thread(start_thread(run_thread, nullptr)) == PTHREAD_CANCELED,
         "the cancellation was lost");
  EXPECT(completed, "the thread was cancelled inside malloc");
}

// The program can handle every catchable signal, and gets those it raises and no others.
#include "case.h"

static atomic_int awaited;

static void handle_signal(int number) {
  EXPECT(atomic_exchange(&awaited, 0) == number, "got signal %d, which nobody sent", number);
}

static bool is_catchable(int number) {
  return number != SIGKILL && number != SIGSTOP && (number <= SIGSYS || number >= SIGRTMIN);
}

int main() {
  leak_bytes(LEAK_BYTES / 4);
  struct sigaction action = {.sa_handler = handle_signal};
  sigfillset(&action.sa_mask);
  for (int number = 1; number <= SIGRTMAX; number++)
    if (is_catchable(number))
      EXPECT(sigaction(number, &action, nullptr) == 0, "cannot handle signal %d", number);

  void* slots[CANARY_COUNT];
  allocate_canaries(slots, CANARY_COUNT);
  join_thread(start_leaking_thread());
  check_canaries(slots, CANARY_COUNT);

  for (int number = 1; number <= SIGRTMAX; number++) {
    if (is_catchable(number)) {
      awaited = number;
      raise(number);
      EXPECT(awaited == 0, "signal %d did not reach its handler", number);
    }
  }
}

// sigaction and signal report the program's own handlers and flags, so that handlers can chain.
#include "case.h"

static volatile sig_atomic_t value;

static void plain_handler(int) { value = -1; }
static void detailed_handler(int, siginfo_t* info, void*) { value = info->si_value.sival_int; }

int main() {
  constexpr unsigned chosen_flags =
      SA_SIGINFO | SA_RESETHAND | SA_RESTART | SA_ONSTACK | SA_NODEFER;
  leak_bytes(LEAK_BYTES / 4);
  struct sigaction found;
  MUST(signal(SIGUSR1, plain_handler) != SIG_ERR);
  MUST(sigaction(SIGUSR1, nullptr, &found) == 0);
  EXPECT(found.sa_handler == plain_handler && (found.sa_flags & chosen_flags) == SA_RESTART,
         "sigaction reports another handler, or flags %#x", found.sa_flags);
  EXPECT(signal(SIGUSR1, SIG_IGN) == plain_handler, "signal returned another handler");

  struct sigaction once = {.sa_sigaction = detailed_handler, .sa_flags = SA_SIGINFO | SA_RESETHAND};
  MUST(sigaction(SIGUSR1, &once, &found) == 0 && found.sa_handler == SIG_IGN);
  leak_bytes(LEAK_BYTES / 4);
  MUST(sigaction(SIGUSR1, nullptr, &found) == 0);
  EXPECT(found.sa_sigaction == detailed_handler &&
             (found.sa_flags & chosen_flags) == (SA_SIGINFO | SA_RESETHAND),
         "sigaction reports another handler, or flags %#x", found.sa_flags);
  MUST(pthread_sigqueue(pthread_self(), SIGUSR1, (union sigval){.sival_int = 42}) == 0);
  EXPECT(value == 42, "the handler got the value %d", value);
  MUST(sigaction(SIGUSR1, nullptr, &found) == 0);
  EXPECT(found.sa_handler == SIG_DFL, "SA_RESETHAND left the handler in place");
}

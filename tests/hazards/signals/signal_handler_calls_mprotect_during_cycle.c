// A signal that arrives during a cycle runs a handler that calls mprotect on a heap block.
#include "case.h"

#include <sys/time.h>

static void* page;

static void protect_page(int) { mprotect(page, 4096, PROT_READ); }

int main(void) {
  page = aligned_alloc(4096, 4096);
  signal(SIGALRM, protect_page);
  MUST(setitimer(ITIMER_REAL, &(struct itimerval){{0, 500}, {0, 500}}, nullptr) == 0);
  leak_bytes(LEAK_BYTES);
}

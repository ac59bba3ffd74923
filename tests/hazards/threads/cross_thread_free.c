// Blocks freed by another thread during collections are never handed out twice.
#include "case.h"

constexpr size_t MAILBOXES = 4096;
static void* _Atomic mailboxes[MAILBOXES];

static void* exchange_blocks(void* seed) {
  unsigned state = (unsigned)(uintptr_t)seed;
  while (is_leaking) {
    size_t box = (size_t)rand_r(&state) % MAILBOXES;
    uint64_t* mine = allocate_filled(BLOCK);
    for (size_t i = 0; i < BLOCK / sizeof *mine; i++) mine[i] = get_pattern(box, i);
    void* theirs = atomic_exchange(&mailboxes[box], mine);
    if (theirs) check_canary(theirs, box);
    free(theirs);
  }
  return nullptr;
}

int main() {
  pthread_t leaking_thread = start_leaking_thread();
  pthread_t trader = start_thread(exchange_blocks, (void*)1);
  exchange_blocks((void*)2);
  join_thread(trader);
  join_thread(leaking_thread);
}

// An alternate stack in the frame of a function that has returned must get no frame from a pause.
#include "case.h"

OPAQUE void install_local_stack() {
  char stack[32 * KIB];
  MUST(sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, nullptr) == 0);
}

OPAQUE void collect_below_live_frame() {
  volatile unsigned char frame[64 * KIB];
  for (size_t index = 0; index < sizeof frame; index++) frame[index] = 0x5a;
  join_thread(start_leaking_thread());
  for (size_t index = 0; index < sizeof frame; index++) MUST(frame[index] == 0x5a);
}

int main() {
  install_local_stack();
  collect_below_live_frame();
}

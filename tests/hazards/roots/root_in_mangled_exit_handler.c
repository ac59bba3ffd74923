// A block, such as a closure's generated code, survives when only glibc's mangled list of exit
// handlers points to it. missed_roots_are_lost.c has the negative control.
#include "masked_pointer.h"

int main() { expect_exit_handlers_hold(true); }

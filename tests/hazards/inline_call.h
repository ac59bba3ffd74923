// System calls that bypass libc, as liburing's and Go's do, so that gcmalloc does not see them.
#pragma once

#include "case.h"

#include <sys/syscall.h>

// Like syscall(), with all six arguments.
OPAQUE long call_inline(long number, long first, long second, long third, long fourth, long fifth,
                        long sixth) {
  register long r10 __asm__("r10") = fourth;
  register long r8 __asm__("r8") = fifth;
  register long r9 __asm__("r9") = sixth;
  __asm__ volatile("syscall"
                   : "+a"(number)
                   : "D"(first), "S"(second), "d"(third), "r"(r10), "r"(r8), "r"(r9)
                   : "rcx", "r11", "memory");
  if (number >= 0) return number;
  errno = (int)-number;
  return -1;
}

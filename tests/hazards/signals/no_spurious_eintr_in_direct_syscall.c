// A sleep made with the syscall instruction, bypassing libc, does not fail with EINTR either.
#include "case.h"

#include <sys/syscall.h>

int main() {
  pthread_t leaking_thread = start_leaking_thread();
  while (is_leaking) {
    struct timespec duration = {.tv_nsec = 20'000'000};
    long result = SYS_nanosleep;
    __asm__ volatile("syscall" : "+a"(result) : "D"(&duration), "S"(0L) : "rcx", "r11", "memory");
    EXPECT(result == 0, "nanosleep failed: %s", strerror((int)-result));
  }
  join_thread(leaking_thread);
}

// 2,048 call sites never free, beside one whose hidden blocks survive.
#include "case.h"

constexpr uintptr_t KEY = 0x5bd1'e995'2f0f'39a7;

OPAQUE void leak_from_each_site(void) {
  // clang-format off
  __asm__ volatile("mov %%rsp, %%rbx; sub $128, %%rsp; and $-16, %%rsp\n"
                   ".rept 2048\n mov $512, %%edi; call malloc@PLT; movq $1, (%%rax)\n .endr\n"
                   "mov %%rbx, %%rsp\n"
                   ::: "rax", "rbx", "rcx", "rdx", "rsi", "rdi", "r8", "r9", "r10", "r11", "memory");
  // clang-format on
}

int main() {
  static volatile uintptr_t hidden[CANARY_COUNT];
  for (size_t id = 0; id < CANARY_COUNT; id++) hidden[id] = (uintptr_t)allocate_canary(id) ^ KEY;
  expect_leak_is_bounded(leak_from_each_site);
  for (size_t id = 0; id < CANARY_COUNT; id++) check_canary((void*)(hidden[id] ^ KEY), id);
}

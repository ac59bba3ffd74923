// Pointers in a form that no scan recognises.
#pragma once

#include "case.h"

// Masks a pointer, or unmasks it.
OPAQUE void* toggle_mask(const void* pointer) {
  return (void*)((uintptr_t)pointer ^ 0x5a3c'96e1'd2b4'7819);
}

OPAQUE void toggle_masks(void** slots, size_t count) {
  for (size_t i = 0; i < count; i++) slots[i] = toggle_mask(slots[i]);
  clear_stack();
}

// glibc stores the address of an exit handler mangled. These handlers never run.
OPAQUE void expect_exit_handlers_hold(bool registers_handlers) {
  static void* masked[CANARY_COUNT];
  allocate_canaries(masked, CANARY_COUNT);
  for (size_t i = 0; registers_handlers && i < CANARY_COUNT; i++)
    MUST(atexit((void (*)(void))masked[i]) == 0);
  toggle_masks(masked, CANARY_COUNT);
  leak_bytes(CYCLE_BYTES);
  toggle_masks(masked, CANARY_COUNT);
  check_canaries(masked, CANARY_COUNT);
  _exit(0);
}

// Misuse of the allocator that must end the program with a message.
#pragma once

#include "case.h"

// Keeps the compiler from seeing, and refusing, the misuse.
OPAQUE void* hide_from_optimizer(void* pointer) { return pointer; }

// Runs misuse(size) in a child process.
static inline void expect_abort(const char* description, void (*misuse)(size_t size), size_t size) {
  expect_child_fails(description, misuse, size, W_EXITCODE(0, SIGABRT), "gcmalloc:");
}

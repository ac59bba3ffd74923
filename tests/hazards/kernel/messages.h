// Pointers that a program sends to itself.
#pragma once

#include "case.h"

#include <sys/socket.h>

typedef ssize_t sender(int descriptor, const void* message, size_t size);

static inline ssize_t with_send(int descriptor, const void* message, size_t size) {
  return send(descriptor, message, size, 0);
}

OPAQUE void send_canary(sender* send_message, int descriptor, size_t id) {
  void* canary = allocate_canary(id);
  MUST(send_message(descriptor, &canary, sizeof canary) == sizeof canary);
}

// Canaries survive while their only pointers travel from ends[1] to ends[0].
OPAQUE void expect_messages_hold(sender* send_message, const int ends[2]) {
  constexpr size_t count = 64;  // Few enough for a socket's buffer.
  for (size_t i = 0; i < count; i++) send_canary(send_message, ends[1], i);
  leak_bytes(LEAK_BYTES / 2);
  for (size_t i = 0; i < count; i++) {
    void* canary;
    MUST(read(ends[0], &canary, sizeof canary) == sizeof canary);
    check_canary(canary, i);
  }
}

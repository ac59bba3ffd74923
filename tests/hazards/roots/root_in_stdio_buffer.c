// Unflushed output survives in setvbuf buffers of streams that only libc still knows.
#include "case.h"

#include <stdio_ext.h>

constexpr size_t STREAMS = 64;
constexpr size_t LENGTH = 200;

OPAQUE void write_and_forget(int file, size_t id) {
  FILE* stream = fdopen(file, "w");
  MUST(stream && setvbuf(stream, allocate_filled(BLOCK), _IOFBF, BLOCK) == 0);
  MUST(fwrite(allocate_canary(id), LENGTH, 1, stream) == 1);
  MUST(__fpending(stream) == LENGTH);
}

int main() {
  int files[STREAMS];
  for (size_t i = 0; i < STREAMS; i++) {
    files[i] = memfd_create("output", 0);
    write_and_forget(files[i], i);
  }
  leak_bytes(LEAK_BYTES);
  MUST(fflush(nullptr) == 0);
  for (size_t i = 0; i < STREAMS; i++) {
    uint64_t written[LENGTH / 8];
    MUST(pread(files[i], written, LENGTH, 0) == LENGTH);
    check_sized_canary(written, i, LENGTH);
  }
}

// Blocks held only by unaligned pointers in packed structures survive.
#include "case.h"

// With nine bytes each, the records put pointers at every alignment.
struct [[gnu::packed]] record {
  char kind;
  void* payload;
};

OPAQUE struct record* new_records() {
  struct record* records = allocate_filled(CANARY_COUNT * sizeof *records);
  for (size_t i = 0; i < CANARY_COUNT; i++) records[i].payload = allocate_canary(i);
  return records;
}

int main() {
  struct record* records = new_records();
  leak_bytes(LEAK_BYTES);
  for (size_t i = 0; i < CANARY_COUNT; i++) check_canary(records[i].payload, i);
}

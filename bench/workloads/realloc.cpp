// Buffers that grow side by side, an eighth at a time, to as much as 8 MiB.
#include "harness/random.hpp"
#include "harness/stalls.hpp"
#include "harness/workload.hpp"

namespace bench {
namespace {

Checksum run() {
  Random random;
  const auto buffers = make_slots<Blob>(32);
  for (Blob*& buffer : buffers) buffer = Blob::create(sizeof(Blob), random.next());
  Checksum sum = 0;
  timed_units(600'000, 1, [&] {
    Blob*& buffer = random.pick(buffers);
    buffer = Blob::grow(buffer, (buffer->size / 8) + 16);
    if (buffer->size > 8 * MiB || random.one_in(16)) {
      sum += consume(buffer);
      buffer = Blob::create(sizeof(Blob), random.next());
    }
  });
  for (Blob* buffer : buffers) sum += consume(buffer);
  return sum;
}

const Registration growing({.name = "realloc", .set = "wide", .run = run});

}  // namespace
}  // namespace bench

// Blocks of 1 MiB to 1 GiB, one at a time, with every page written and read back.
#include <span>

#include "harness/stalls.hpp"
#include "harness/workload.hpp"

namespace bench {
namespace {

constexpr std::size_t kPage = 4 * KiB;
constexpr std::size_t kBytesPerUnit = 256 * KiB;

// Calls `visit(offset)` for each page.
void visit_pages(std::size_t size, StallMeter& meter, auto visit) {
  for (std::size_t offset = 0; offset < size; offset += kPage) {
    visit(offset);
    if (offset % kBytesPerUnit == 0) meter.lap();
  }
}

Checksum use_block(std::size_t size, StallMeter& meter) {
  const std::span block(static_cast<unsigned char*>(heap::allocate(size)), size);
  Checksum sum = 0;
  visit_pages(size, meter, [&](std::size_t offset) {
    block[offset] = static_cast<unsigned char>(offset / kPage);
  });
  visit_pages(size, meter, [&](std::size_t offset) { sum += block[offset]; });
  discard(block.data());
  return sum;
}

Checksum run() {
  StallMeter meter;
  Checksum sum = 0;
  for (std::size_t size = MiB; size <= GiB; size *= 4) {
    for (std::size_t used = 0; used < 256 * MiB; used += size) sum += use_block(size, meter);
  }
  return sum;
}

const Registration large_blocks({.name = "large-blocks", .set = "wide", .run = run});

}  // namespace
}  // namespace bench

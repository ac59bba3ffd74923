// A queue kept as one linked list of four million nodes, which no marker can share out.
#include <utility>

#include "harness/stalls.hpp"
#include "harness/workload.hpp"

namespace bench {
namespace {

constexpr std::size_t kNodeSize = 24;

Checksum run() {
  std::uint32_t stamp = 0;
  Blob* head = Blob::create(kNodeSize, stamp);
  Blob* tail = head;
  const auto append = [&] { tail = tail->next = Blob::create(kNodeSize, ++stamp); };
  while (stamp < 4'000'000) append();
  Checksum sum = 0;
  timed_units(160'000, 256, [&] {
    append();
    // Unlinked, or one stale pointer would keep every later node from any conservative collector.
    Blob* oldest = head;
    head = std::exchange(oldest->next, nullptr);
    sum += consume(oldest);
  });
  return sum + digest(head);
}

const Registration list({.name = "list", .set = "wide", .run = run});

}  // namespace
}  // namespace bench

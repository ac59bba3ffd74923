// Two threads send each other batches of messages: every block dies on the other thread.
#include <array>
#include <semaphore>
#include <utility>

#include "harness/random.hpp"
#include "harness/stalls.hpp"
#include "harness/threads.hpp"
#include "harness/workload.hpp"

namespace bench {
namespace {

constexpr std::size_t kBatches = 60'000;
constexpr std::size_t kMessagesPerBatch = 256;
// How far sending runs ahead of receiving. More means fewer waits, but colder messages.
constexpr std::size_t kLead = 128;

// For one sender and one receiver. It never fills, since each waits for the other's batches.
class Inbox {
 public:
  void send(std::size_t sequence, Blob* batch) {
    batches_[sequence % batches_.size()] = batch;
    unread_.release();
  }

  Blob* receive(std::size_t sequence, StallMeter& meter) {
    if (!unread_.try_acquire()) {
      unread_.acquire();
      meter.skip();
    }
    return std::exchange(batches_[sequence % batches_.size()], nullptr);
  }

 private:
  std::array<Blob*, 4 * kLead> batches_{};
  std::counting_semaphore<> unread_{0};
};

Blob* write_batch(Random& random) {
  Blob* batch = nullptr;
  for (std::size_t count = 0; count < kMessagesPerBatch; ++count) {
    const std::size_t size = random.skewed(16, 256);
    batch = Blob::create(size, random.next(), batch);
  }
  return batch;
}

Checksum run() {
  std::array<Inbox, 2> inboxes;
  return sum_over_threads(inboxes.size(), [&](std::size_t self) {
    Random random(self);
    Checksum sum = 0;
    StallMeter meter;
    for (std::size_t turn = 0; turn < kBatches + kLead; ++turn) {
      if (turn < kBatches) inboxes[1 - self].send(turn, write_batch(random));
      meter.lap();
      if (turn >= kLead) sum += consume(inboxes[self].receive(turn - kLead, meter));
      meter.lap();
    }
    return sum;
  });
}

const Registration handoff({.name = "handoff", .set = "core", .run = run});

}  // namespace
}  // namespace bench

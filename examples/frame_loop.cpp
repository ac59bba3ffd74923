// A 60 Hz loop over a large world that it keeps changing and never frees. What is left of each
// frame goes to the collector.
//
//   c++ -O2 frame_loop.cpp $(pkg-config --cflags --libs gcmalloc) -o frame_loop
//   ./frame_loop [LIVE_MIB [FRAMES]]

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <gcmalloc.hpp>
#include <random>
#include <thread>
#include <vector>

namespace {

using Clock = std::chrono::steady_clock;
constexpr std::chrono::nanoseconds kFrame{1'000'000'000 / 60};

struct Part {
  const Part* next;
  float transform[12];
};
constexpr std::size_t kPartBytes = 64;  // As allocated.
constexpr std::size_t kPartsPerEntity = 64;
constexpr int kEntitiesPerFrame = 250;  // About 60 MiB of garbage a second.

const Part* make_entity() {
  const Part* parts = nullptr;
  for (std::size_t count = 0; count < kPartsPerEntity; ++count)
    parts = gcm::make<Part>(Part{parts, {}});
  return parts;
}

}  // namespace

int main(int argc, char** argv) {
  const std::size_t live_mib = std::max(argc > 1 ? std::strtoul(argv[1], nullptr, 10) : 500, 1UL);
  const std::size_t frames = argc > 2 ? std::strtoul(argv[2], nullptr, 10) : 1200;
  std::vector<const Part*, gcm::allocator<const Part*>> world((live_mib << 20) /
                                                              (kPartBytes * kPartsPerEntity));
  std::generate(world.begin(), world.end(), make_entity);

  std::minstd_rand random;
  std::size_t missed = 0;
  Clock::duration longest{};
  for (std::size_t frame = 0; frame < frames; ++frame) {
    const Clock::time_point start = Clock::now();
    for (int count = 0; count < kEntitiesPerFrame; ++count)
      world[random() % world.size()] = make_entity();
    longest = std::max(longest, Clock::now() - start);

    gcm::idle(start + kFrame - std::chrono::milliseconds(2));
    if (Clock::now() > start + kFrame) ++missed;
    std::this_thread::sleep_until(start + kFrame);
  }
  std::printf("%zu of %zu frames missed at %zu MiB live; longest update %.1f ms\n", missed, frames,
              live_mib, std::chrono::duration<double, std::milli>(longest).count());
}

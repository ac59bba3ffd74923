#include "harness/threads.hpp"

#include <barrier>
#include <cstdio>
#include <cstdlib>
#include <print>
#include <vector>

#include "harness/heap.hpp"

namespace bench {
namespace {

struct Thread {
  std::function<Checksum()> run;
  Checksum result = 0;
  pthread_t handle{};

  void start() {
    const auto entry = [](void* argument) -> void* {
      auto* thread = static_cast<Thread*>(argument);
      thread->result = thread->run();
      return nullptr;
    };
    if (heap::create_thread(&handle, nullptr, entry, this) != 0) {
      // An exception would destroy the barrier under the threads that wait at it.
      std::println(stderr, "cannot create a thread");
      std::_Exit(EXIT_FAILURE);
    }
  }
};

}  // namespace

Checksum sum_over_threads(std::size_t count, const std::function<Checksum(std::size_t)>& body) {
  std::barrier everyone(static_cast<std::ptrdiff_t>(count));
  std::vector<Thread> threads(count);
  for (std::size_t index = 0; index < count; ++index) {
    threads[index].run = [&, index] {
      everyone.arrive_and_wait();
      const Checksum result = body(index);
      everyone.arrive_and_wait();
      return result;
    };
    threads[index].start();
  }
  Checksum sum = 0;
  for (const Thread& thread : threads) {
    heap::join_thread(thread.handle, nullptr);
    sum += thread.result;
  }
  return sum;
}

}  // namespace bench

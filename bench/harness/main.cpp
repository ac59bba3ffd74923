// Runs one workload and prints its measurements as a line of JSON.
#include <dlfcn.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <exception>
#include <print>
#include <string_view>
#include <vector>

#include "harness/heap.hpp"
#include "harness/stalls.hpp"
#include "harness/usage.hpp"
#include "harness/workload.hpp"

namespace bench {
namespace {

constexpr std::string_view kUsage =
    "usage: workload NAME free|nofree   run a workload\n"
    "       workload --list             list names, sets and modes\n"
    "       workload --library          name the library that allocates";

void print_workloads() {
  for (const Workload& workload : workloads()) {
    std::println("{} {} {}", workload.name, workload.set,
                 workload.can_leak ? "free|nofree" : "free");
  }
}

void print_library() {
  Dl_info symbol{};
  if (dladdr(reinterpret_cast<void*>(heap::allocate), &symbol) != 0) {
    std::print("{}", symbol.dli_fname);
  }
}

void measure(const Workload& workload) {
  using Seconds = std::chrono::duration<double>;
  using Milliseconds = std::chrono::duration<double, std::milli>;
  const auto start = std::chrono::steady_clock::now();
  heap::start();
  const Checksum checksum = workload.run();
  const Seconds wall = std::chrono::steady_clock::now() - start;
  const Histogram stalls = all_stalls();
  std::println(R"({{"checksum": "{:016x}", "wall_s": {:.4f}, "cpu_s": {:.4f}, )"
               R"("peak_rss_mib": {:.1f}, "final_rss_mib": {:.1f}, )"
               R"("worst_stall_ms": {:.4f}, "p999_stall_ms": {:.4f}}})",
               checksum, wall.count(), cpu_seconds(), peak_rss_mib(), current_rss_mib(),
               Milliseconds(stalls.worst()).count(), Milliseconds(stalls.quantile(0.999)).count());
}

int run(const std::vector<std::string_view>& arguments) {
  if (arguments.size() == 1 && arguments[0] == "--list") {
    print_workloads();
  } else if (arguments.size() == 1 && arguments[0] == "--library") {
    print_library();
  } else if (arguments.size() == 2 && (arguments[1] == "free" || arguments[1] == "nofree")) {
    const auto workload = std::ranges::find(workloads(), arguments[0], &Workload::name);
    if (workload == workloads().end()) {
      std::println(stderr, "unknown workload '{}': see --list", arguments[0]);
      return 2;
    }
    freeing = arguments[1] == "free";
    measure(*workload);
  } else {
    std::println(stderr, "{}", kUsage);
    return 2;
  }
  return 0;
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) try {
  return bench::run({argv + 1, argv + argc});
} catch (const std::exception& error) {
  std::fprintf(stderr, "workload: %s\n", error.what());
  return 1;
}

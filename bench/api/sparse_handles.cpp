// The `sparse` workload behind handles: drops 99% of 512 MiB of small records at random, then
// idles. Usage: sparse-handles free|nofree

#include <gcmalloc.h>

#include <chrono>
#include <cstring>
#include <print>
#include <string_view>
#include <thread>
#include <utility>

#include "harness/random.hpp"
#include "harness/usage.hpp"

namespace {

constexpr double kMiB = 1024 * 1024;
constexpr std::size_t kHandleSize = 16;

struct Record {
  gcm_handle next;
  std::size_t size;
};

Record& record_of(gcm_handle handle) { return *static_cast<Record*>(gcm_handle_get(handle)); }

}  // namespace

int main(int argc, char** argv) {
  const bool frees = argc > 1 && std::string_view(argv[1]) == "free";
  bench::Random random;
  gcm_handle records = nullptr;
  std::size_t count = 0;
  for (std::size_t bytes = 0; bytes < 512 << 20; bytes += record_of(records).size, ++count) {
    const std::size_t size = random.between(64, 448);
    gcm_handle handle = gcm_handle_malloc(size, GCM_SCANNED);
    std::memset(gcm_handle_get(handle), 1, size);
    record_of(handle) = {.next = std::exchange(records, handle), .size = size};
  }
  gcm_handle survivors = nullptr;
  while (records != nullptr) {
    gcm_handle handle = records;
    records = std::exchange(record_of(handle).next, nullptr);
    if (random.one_in(100)) {
      record_of(handle).next = std::exchange(survivors, handle);
    } else if (frees) {
      gcm_handle_free(handle);
    }
  }
  std::this_thread::sleep_for(std::chrono::seconds(3));
  const double resident = bench::current_rss_mib();
  std::size_t live = 0;
  for (; survivors != nullptr; survivors = record_of(survivors).next)
    live += record_of(survivors).size;
  std::println(
      "{:.1f} MiB resident for {:.1f} MiB live and a handle table of {:.1f} MiB; {:.1f} MiB moved",
      resident, live / kMiB, count * kHandleSize / kMiB, gcm_get_stats().moved_bytes / kMiB);
}

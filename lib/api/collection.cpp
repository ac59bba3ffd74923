// Collection control and statistics.

#include <gcmalloc.h>

#include <atomic>

#include "api/support.hpp"
#include "runtime/finalizer_runner.hpp"

using namespace gcm;
using namespace gcm::api;

namespace {

// The program's share of the collector's disable count, so that gcm_allow cannot undo the
// library's.
constinit std::atomic<unsigned> disable_count = 0;

[[gnu::noinline]] int run_collection(bool should_compact) {
  flush_thread_cache();
  const bool completed = should_compact ? get_collector().compact() : get_collector().collect();
  return to_status(completed, !get_collector().reclaims() ? ENOTSUP
                              : disable_count != 0        ? EBUSY
                                                          : EAGAIN);
}

Instant to_instant(const timespec& time) {
  constexpr auto kLatest = std::chrono::floor<std::chrono::seconds>(Duration::max() / 2).count();
  return Instant(os::to_duration({std::clamp<time_t>(time.tv_sec, 0, kLatest), time.tv_nsec}));
}

}  // namespace

int gcm_collect() {
  clear_dead_stack();
  return run_collection(false);
}

int gcm_compact() {
  clear_dead_stack();
  return run_collection(true);
}

void gcm_hold_off() {
  get_collector().disable_and_wait();
  ++disable_count;
}

int gcm_allow() {
  for (unsigned count = disable_count; count != 0;) {
    if (disable_count.compare_exchange_weak(count, count - 1)) {
      get_collector().enable();
      return 0;
    }
  }
  return to_status(false, EINVAL);
}

int gcm_idle(const timespec* deadline) {
  const Instant until = to_instant(*deadline);
  FinalizerRunner::get().run_until(until);
  return get_collector().scheduler().work_until(until) ? 1 : 0;
}

gcm_stats gcm_get_stats() {
  const Statistics statistics = get_collector().statistics();
  return {.heap_bytes = statistics.heap_bytes,
          .allocated_bytes = Runtime::get().allocator().bytes_in_use(),
          .live_bytes = statistics.live_bytes,
          .reclaimed_bytes = statistics.reclaimed_bytes,
          .full_collections = statistics.full_cycles,
          .minor_collections = statistics.minor_cycles,
          .abandoned_collections = statistics.aborted_cycles,
          .pauses = statistics.pauses.count,
          .total_pause_ns = static_cast<std::uint64_t>(statistics.pauses.total.count()),
          .longest_pause_ns = static_cast<std::uint64_t>(statistics.pauses.longest.count()),
          .why_not_concurrent = statistics.why_not_concurrent,
          .why_not_reclaiming = statistics.why_not_reclaiming,
          .why_last_abandoned = statistics.why_last_abandoned,
          .moved_bytes = statistics.moved_bytes,
          .reserved = {}};
}

// What the policy tells the collector, and what it learns in return.
#pragma once

#include <cstddef>
#include <cstdint>

#include "base/status.hpp"
#include "platform/linux/clock.hpp"

namespace gcm {

enum class CycleKind : std::uint8_t { kMinor, kFull };
enum class Strategy : std::uint8_t { kStopTheWorld, kIncrementalUpdate, kSnapshot };

// Sizes are in bytes. Growth is net of frees.
struct CyclePlan {
  CycleKind kind = CycleKind::kFull;
  Strategy strategy = Strategy::kStopTheWorld;
  // Marking is expected to end in one pause, so the cycle starts with it, on the allocating thread.
  bool starts_in_pause = true;
  // The old spans are write-protected at the end, for a minor cycle to follow.
  bool prepares_minor = false;
  std::size_t trigger = 0;         // Growth since the last cycle at which this one starts.
  std::size_t runway = 0;          // Further growth by which marking should be done.
  std::size_t overrun = 0;         // Growth past that at which threads wait for the cycle's end.
  std::size_t expected_bytes = 0;  // To be marked.
  Duration expected_marking{};     // Summed over threads.
};

struct CycleResult {
  Status status{};
  CycleKind kind = CycleKind::kFull;
  Strategy strategy = Strategy::kStopTheWorld;
  bool was_concurrent = false;
  bool is_heap_write_protected = false;  // So a minor cycle would rescan little.
  bool has_pending_leak_site = false;    // One more cycle may confirm it.
  bool has_freed = false;                // The program has called free since the last cycle.

  std::size_t allocated_bytes = 0;    // As marking ended, garbage included.
  std::size_t marked_bytes = 0;       // By this cycle, without the quarantine.
  std::size_t quarantined_bytes = 0;  // In all.
  std::size_t growth = 0;             // Since the last cycle ended.
  std::size_t growth_while_marking = 0;

  Duration interval{};    // Since the last cycle ended.
  Duration stalls{};      // The part of that which the program spent in pauses and assists.
  Duration marking{};     // Summed over threads.
  Duration tracing{};     // The part of that which a single pause would need too.
  Duration fixed_cost{};  // Of one pause: suspending threads and finding roots.
  Duration other_cost{};  // Write-protecting, and classifying lost blocks.
  Duration faulting{};    // The program's time lost to write-protected or shared pages.

  unsigned blocked_thread_count = 0;  // The most that waited for the cycle's end at once.
  unsigned marker_count = 1;          // That a pause can use.

  [[nodiscard]] Duration get_cost() const { return marking + fixed_cost + other_cost + faulting; }
};

}  // namespace gcm

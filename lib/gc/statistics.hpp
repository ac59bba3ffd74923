#pragma once

#include <algorithm>
#include <cstddef>

#include "platform/linux/clock.hpp"

namespace gcm {

struct Statistics {
  struct Times {
    std::size_t count = 0;
    Duration total{};
    Duration longest{};

    void add(Duration length) {
      ++count;
      total += length;
      longest = std::max(longest, length);
    }
  };

  std::size_t full_cycles = 0;
  std::size_t minor_cycles = 0;
  std::size_t concurrent_cycles = 0;  // Of either kind, snapshots included.
  std::size_t snapshot_cycles = 0;
  std::size_t aborted_cycles = 0;
  Times pauses{};
  Times assists{};
  Duration collector_time{};  // In cycles, summed over threads. Sweeping is not included.

  std::size_t live_bytes = 0;  // As the last cycle found.
  std::size_t allocated_bytes = 0;
  std::size_t reclaimed_bytes = 0;
  std::size_t quarantined_bytes = 0;
  std::size_t moved_bytes = 0;
  std::size_t heap_bytes = 0;   // Pages in use or pooled.
  std::size_t limit_bytes = 0;  // Zero if there is none.

  // Each is null if it does not apply, and otherwise lasts as long as the process.
  const char* why_not_concurrent = nullptr;
  const char* why_not_reclaiming = nullptr;
  const char* why_last_abandoned = nullptr;
};

enum class HeapWarning : std::uint8_t { kGrowingUncollected, kLimitExceeded };

}  // namespace gcm

#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>

namespace gcm {

// Byte counts since the process began, to within a little for each thread. Any thread.
struct alignas(64) HeapCounters {
  // Bytes outside the spans' free bitmaps.
  [[nodiscard]] std::size_t get_allocated_bytes() const {
    return std::max<std::ptrdiff_t>(net_growth - static_cast<std::ptrdiff_t>(reclaimed), 0);
  }

  std::atomic<std::ptrdiff_t> net_growth =
      0;  // Allocated less freed. Reclaiming does not lower it.
  std::atomic<std::size_t> reclaimed = 0;
  std::atomic<std::size_t> freed = 0;  // Leaves out blocks reused from a thread's cache.
};

}  // namespace gcm

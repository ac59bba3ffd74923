// The figures behind the statistics functions of glibc, jemalloc and tcmalloc.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdio>

#include "runtime/runtime.hpp"

namespace gcm::interpose {

struct HeapUsage {
  std::size_t allocated_bytes;
  std::size_t span_bytes;    // Spans with at least one allocated or cached block.
  std::size_t pooled_bytes;  // Empty spans that are not purged yet.

  [[nodiscard]] std::size_t get_total_bytes() const { return span_bytes + pooled_bytes; }
  [[nodiscard]] std::size_t get_free_bytes() const { return get_total_bytes() - allocated_bytes; }

  // Two null-terminated lines, as in glibc's malloc_stats.
  [[nodiscard]] std::array<char, 128> format() const {
    std::array<char, 128> text{};
    std::snprintf(text.data(), text.size(), "system bytes     = %10zu\nin use bytes     = %10zu\n",
                  get_total_bytes(), allocated_bytes);
    return text;
  }
};

inline HeapUsage get_heap_usage() {
  Runtime& runtime = Runtime::get();
  const std::size_t span_bytes = runtime.heap().pages().used_bytes();
  return {.allocated_bytes = std::min(runtime.allocator().bytes_in_use(), span_bytes),
          .span_bytes = span_bytes,
          .pooled_bytes = runtime.heap().pages().pooled_bytes()};
}

}  // namespace gcm::interpose

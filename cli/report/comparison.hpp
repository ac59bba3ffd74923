// Compares two reports, site by site.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "report/report.hpp"

namespace gcm::cli {

// Marks the leaks whose site also leaked in the baseline, whatever the amounts.
void apply_baseline(Report& report, const Report& baseline);

struct Usage {
  AllocationCount lost;  // Directly or indirectly, counted at the site that allocated the block.
  AllocationCount reachable;
  AllocationCount retained;  // By the reachable blocks, which it includes.

  [[nodiscard]] AllocationCount total() const { return lost + reachable; }
};

// Points into the later report.
struct Growth {
  const Stack* stack = nullptr;
  const RetentionPath* path = nullptr;
  Usage before;
  Usage after;

  // Each is 0 if the amount has not grown.
  [[nodiscard]] std::uint64_t get_own_growth() const {
    return after.total().bytes - std::min(before.total().bytes, after.total().bytes);
  }
  // Includes the site's lost blocks, so that blocks which change from lost to reachable cancel out.
  [[nodiscard]] std::uint64_t get_retained_growth() const {
    const std::uint64_t bytes = (after.lost + after.retained).bytes;
    return bytes - std::min((before.lost + before.retained).bytes, bytes);
  }
  [[nodiscard]] std::uint64_t get_rank() const {
    return std::max(get_own_growth(), get_retained_growth());
  }
};

// The sites that have or retain more bytes than they did, largest growth first.
std::vector<Growth> find_growth(const Report& before, const Report& after);

}  // namespace gcm::cli

#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "base/range.hpp"

namespace gcm {

// Bounds what one class of ambiguous pointers retains. A false pointer keeps a bounded amount of
// garbage unless that garbage is a chain that the program extends, as a queue does. So tracing is
// cut only in depth, and only after the deep part has grown from one full cycle to the next: a
// tree, a table or a structure of constant size is always traced whole.
class RetentionLimiter {
 public:
  static constexpr std::size_t kUnlimited = SIZE_MAX;

  [[nodiscard]] std::size_t depth_limit() const { return kDepthLimits[level_]; }
  // Bytes beyond this depth are what the next stricter limit would release.
  [[nodiscard]] std::size_t get_measured_depth() const {
    return level_ == 0 ? 0 : kDepthLimits.back();
  }

  // After a full cycle, with the bytes marked beyond get_measured_depth().
  void update(std::size_t deep_bytes, bool was_truncated) {
    const bool is_growing = deep_bytes > kMinBytesToLimit && previous_bytes_ != 0 &&
                            deep_bytes > previous_bytes_ + (previous_bytes_ / 8);
    // A stray unambiguous word can hide the chain for a cycle.
    if (deep_bytes > kMinBytesToLimit || ++small_count_ > kMaxSmallCycles) {
      previous_bytes_ = deep_bytes;
      small_count_ = 0;
    }
    if (is_growing && level_ + 1 < kDepthLimits.size()) {
      ++level_;
      previous_bytes_ = 0;
    } else if (level_ > 0 && !was_truncated && deep_bytes <= kMinBytesToLimit) {
      --level_;
      previous_bytes_ = 0;
    }
  }

 private:
  // The last is for many false pointers into one chain. No balanced tree is that deep.
  static constexpr std::array<std::size_t, 3> kDepthLimits{kUnlimited, 4096, 128};
  static constexpr std::size_t kMinBytesToLimit = 4 * kMiB;
  static constexpr unsigned kMaxSmallCycles = 2;

  std::size_t level_ = 0;
  unsigned small_count_ = 0;
  std::size_t previous_bytes_ = 0;
};

}  // namespace gcm

#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <span>

#include "base/function_ref.hpp"
#include "base/range.hpp"
#include "runtime/options.hpp"

namespace gcm {

// Where the code lies of the loaded libraries whose blocks are never reclaimed. Any thread.
class KeptLibraries {
 public:
  explicit KeptLibraries(const Options& options) : options_(options) {}

  // Looks for libraries loaded since the last call. An unloaded one's addresses stay listed, which
  // only keeps more. False if there are too many to list.
  bool refresh(FunctionRef<void(Range code)> on_kept);

  [[nodiscard]] bool any() const { return count_ != 0; }
  [[nodiscard]] bool contains(Address code) const {
    // Acquire pairs with refresh(), which only appends.
    const std::span listed(ranges_.data(), count_.load(std::memory_order_acquire));
    return std::ranges::any_of(listed, [code](Range range) { return range.contains(code); });
  }

  // The dynamic linker's own code, known after the first refresh.
  [[nodiscard]] Range loader() const { return loader_; }

 private:
  const Options& options_;
  std::atomic<std::size_t> count_ = 0;
  // The dynamic linker's lock guards writes to these.
  std::array<Range, 64> ranges_;
  Range loader_;
  unsigned long long loads_seen_ = 0;
  bool overflowed_ = false;
};

// Whether the executable was linked with this library, and so written for a collector.
bool is_linked_into_executable();

}  // namespace gcm

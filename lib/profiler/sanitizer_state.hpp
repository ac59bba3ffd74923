#pragma once

#include <algorithm>
#include <atomic>

#include "heap/metadata_allocator.hpp"

namespace gcm::leaks {

// What a program has declared through LeakSanitizer's interface, apart from ignored blocks.
class SanitizerState {
 public:
  // Any thread.
  void add_root_region(Range region) {
    const MutexLock locked(lock_);
    root_regions_.push_back(region);
  }
  void remove_root_region(Range region) {
    const MutexLock locked(lock_);
    const auto found = std::ranges::find(root_regions_, region);
    if (found != root_regions_.end()) root_regions_.erase(found);
  }
  // With the world stopped.
  [[nodiscard]] std::span<const Range> get_root_regions() const { return root_regions_; }

  // Hold it across fork.
  Mutex& lock() { return lock_; }

  // Set at start-up.
  Vector<char> suppressions;       // From __lsan_default_suppressions.
  Vector<char> options;            // From __lsan_default_options, then LSAN_OPTIONS.
  Vector<char> working_directory;  // For a relative path in `options`.
  int (*query_turned_off)() = nullptr;

  // The last result of query_turned_off, which cannot be called with the world stopped.
  std::atomic<bool> is_turned_off = false;

 private:
  Mutex lock_;
  Vector<Range> root_regions_;
};

}  // namespace gcm::leaks

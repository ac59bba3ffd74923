#pragma once

#include <atomic>

namespace gcm {

// A word that several threads use, where either a lock or a stopped world gives the ordering.
template <typename T>
class Relaxed {
 public:
  [[nodiscard]] T get() const { return value_.load(std::memory_order_relaxed); }
  void set(T value) { value_.store(value, std::memory_order_relaxed); }
  // These return the previous value.
  T set_bits(T bits) { return value_.fetch_or(bits, std::memory_order_relaxed); }
  T clear_bits(T bits) { return value_.fetch_and(~bits, std::memory_order_relaxed); }

 private:
  std::atomic<T> value_;
};

}  // namespace gcm

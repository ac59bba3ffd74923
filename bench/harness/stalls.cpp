#include "harness/stalls.hpp"

#include <algorithm>
#include <bit>
#include <functional>
#include <mutex>
#include <utility>

namespace bench {
namespace {

std::mutex totals_mutex;
Histogram totals;  // Guarded by totals_mutex.

}  // namespace

// Like a floating-point number: the exponent, then the bits after the leading one.
std::size_t Histogram::bucket_of(std::uint64_t nanoseconds) {
  const std::size_t exponent = std::bit_width(nanoseconds >> (kPrecisionBits + 1));
  return (exponent << kPrecisionBits) + (nanoseconds >> exponent);
}

std::uint64_t Histogram::bucket_end(std::size_t bucket) {
  const std::size_t exponent = std::max<std::size_t>(bucket >> kPrecisionBits, 1) - 1;
  return (bucket - (exponent << kPrecisionBits) + 1) << exponent;
}

void Histogram::add(std::chrono::nanoseconds duration) {
  ++counts_[bucket_of(static_cast<std::uint64_t>(duration.count()))];
  worst_ = std::max(worst_, duration);
}

void Histogram::merge(const Histogram& other) {
  std::ranges::transform(counts_, other.counts_, counts_.begin(), std::plus{});
  worst_ = std::max(worst_, other.worst_);
}

std::chrono::nanoseconds Histogram::quantile(double fraction) const {
  double remaining = fraction * std::ranges::fold_left(counts_, 0.0, std::plus{});
  for (std::size_t bucket = 0; bucket < counts_.size(); ++bucket) {
    remaining -= counts_[bucket];
    if (remaining <= 0) return std::min(worst_, std::chrono::nanoseconds(bucket_end(bucket)));
  }
  return worst_;
}

StallMeter::~StallMeter() {
  const std::scoped_lock lock(totals_mutex);
  totals.merge(laps_);
}

void StallMeter::lap() {
  const auto now = std::chrono::steady_clock::now();
  laps_.add(now - std::exchange(lap_start_, now));
}

Histogram all_stalls() {
  const std::scoped_lock lock(totals_mutex);
  return totals;
}

}  // namespace bench

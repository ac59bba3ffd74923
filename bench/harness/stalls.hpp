// Stalls as the program feels them: the time that each small unit of its own work takes.
#pragma once

#include <array>
#include <chrono>
#include <cstddef>
#include <cstdint>

namespace bench {

// Durations in logarithmic buckets about 6% wide, so that recording one allocates nothing.
class Histogram {
 public:
  void add(std::chrono::nanoseconds duration);
  void merge(const Histogram& other);

  [[nodiscard]] std::chrono::nanoseconds worst() const { return worst_; }
  // Rounded up to its bucket's end.
  [[nodiscard]] std::chrono::nanoseconds quantile(double fraction) const;

 private:
  static constexpr unsigned kPrecisionBits = 4;

  static std::size_t bucket_of(std::uint64_t nanoseconds);
  static std::uint64_t bucket_end(std::size_t bucket);

  std::array<std::uint32_t, 64U << kPrecisionBits> counts_{};
  std::chrono::nanoseconds worst_{};
};

// Belongs to one thread. Adds its laps to all_stalls() when destroyed.
class StallMeter {
 public:
  StallMeter() = default;
  StallMeter(const StallMeter&) = delete;
  StallMeter& operator=(const StallMeter&) = delete;
  ~StallMeter();

  // Ends one unit and starts the next at the same instant, so no pause can fall between them.
  void lap();
  // Leaves out the time since the last lap, after the program has chosen to wait.
  void skip() { lap_start_ = std::chrono::steady_clock::now(); }

 private:
  Histogram laps_;
  std::chrono::steady_clock::time_point lap_start_ = std::chrono::steady_clock::now();
};

Histogram all_stalls();

// Choose `steps_per_unit` so that a unit takes some microseconds: reading the clock is then cheap.
template <class Step>
void timed_units(std::size_t units, std::size_t steps_per_unit, Step step) {
  StallMeter meter;
  for (std::size_t unit = 0; unit < units; ++unit) {
    for (std::size_t done = 0; done < steps_per_unit; ++done) step();
    meter.lap();
  }
}

}  // namespace bench

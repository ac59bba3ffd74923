#pragma once

#include <array>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace bench {

struct Metric {
  std::string_view key;  // As the workload program prints it.
  std::string_view heading;
  int decimals;
};

inline constexpr Metric kWall{.key = "wall_s", .heading = "wall s", .decimals = 2};
inline constexpr Metric kCpu{.key = "cpu_s", .heading = "CPU s", .decimals = 2};
inline constexpr Metric kPeakRss{.key = "peak_rss_mib", .heading = "peak RSS MiB", .decimals = 0};
inline constexpr Metric kFinalRss{
    .key = "final_rss_mib", .heading = "final RSS MiB", .decimals = 0};
inline constexpr Metric kWorstStall{
    .key = "worst_stall_ms", .heading = "worst stall ms", .decimals = 2};
inline constexpr Metric kTailStall{
    .key = "p999_stall_ms", .heading = "99.9% stall ms", .decimals = 3};
inline constexpr std::array kMetrics{kWall, kCpu, kPeakRss, kFinalRss, kWorstStall, kTailStall};

// One variant's runs of one workload.
struct Runs {
  std::string_view variant;
  std::map<std::string_view, std::vector<double>> samples;  // By metric key.
  std::string failure;                                      // Empty unless a run failed.

  // Nothing after a failure: a wrong run must not look like a fast one.
  [[nodiscard]] std::optional<double> median(const Metric& metric) const;
};

struct Result {
  std::string workload;
  std::string set;
  std::string checksum;
  std::vector<Runs> runs;

  [[nodiscard]] std::optional<double> median(std::string_view variant, const Metric& metric) const;
  [[nodiscard]] bool failed() const;
};

}  // namespace bench

#include <algorithm>
#include <format>
#include <optional>
#include <vector>

#include "driver/reports.hpp"
#include "driver/variants.hpp"

namespace bench {
namespace {

using Row = std::vector<std::string>;

// Pads the cells so that the table also reads well in a terminal. The first row is the heading.
std::string format_table(std::vector<Row> rows, std::size_t text_columns) {
  Row rule;
  for (std::size_t column = 0; column < rows.front().size(); ++column) {
    std::size_t width = 0;
    for (const Row& row : rows) width = std::max(width, row[column].size());
    const bool is_text = column < text_columns;
    for (Row& row : rows) {
      std::string& cell = row[column];
      cell.insert(is_text ? cell.size() : 0, width - cell.size(), ' ');
    }
    rule.push_back(std::string(width - 1, '-') + (is_text ? '-' : ':'));
  }
  rows.insert(rows.begin() + 1, rule);
  std::string table;
  for (const Row& row : rows) {
    for (const std::string& cell : row) table += std::format("| {} ", cell);
    table += "|\n";
  }
  return table;
}

std::string medians_table(std::span<const Result> results) {
  std::vector<Row> rows{Row{"workload", "allocator"}};
  for (const Metric& metric : kMetrics) rows.front().emplace_back(metric.heading);
  for (const Result& result : results) {
    for (const Runs& runs : result.runs) {
      Row& row = rows.emplace_back(Row{result.workload, std::string(runs.variant)});
      for (const Metric& metric : kMetrics) {
        const auto value = runs.median(metric);
        row.push_back(value ? std::format("{:.{}f}", *value, metric.decimals) : "failed");
      }
    }
  }
  return format_table(rows, 2);
}

struct Ratio {
  std::string_view heading;
  Metric metric;
  std::string_view ours;
  std::vector<std::string_view> peers;  // The best of those that ran is the divisor.

  [[nodiscard]] std::string format(const Result& result) const {
    // The memory set idles and is judged by where it ends; the others by time and by their peak.
    const bool is_memory = result.set == "memory";
    if (is_memory && metric.key == kWall.key) return "-";
    const Metric& compared = is_memory && metric.key == kPeakRss.key ? kFinalRss : metric;
    std::optional<double> best;
    for (const std::string_view peer : peers) {
      const auto value = result.median(peer, compared);
      if (value && (!best || *value < *best)) best = value;
    }
    const auto value = result.median(ours, compared);
    return value && best ? std::format("{:.3f}", *value / *best) : "-";
  }
};

std::string ratios_table(std::span<const Result> results) {
  const std::vector<Ratio> ratios{
      {.heading = "nofree time / Boehm",
       .metric = kWall,
       .ours = kGcmallocNoFree,
       .peers = {kBoehm}},
      {.heading = "RSS / Boehm", .metric = kPeakRss, .ours = kGcmallocNoFree, .peers = {kBoehm}},
      {.heading = "stall / Boehm",
       .metric = kWorstStall,
       .ours = kGcmallocNoFree,
       .peers = {kBoehm}},
      {.heading = "stopped time / Boehm",
       .metric = kWall,
       .ours = kGcmallocStopped,
       .peers = {kBoehm}},
      {.heading = "free time / best",
       .metric = kWall,
       .ours = kGcmalloc,
       .peers = {kMimalloc, kJemalloc}},
      {.heading = "free RSS / glibc", .metric = kPeakRss, .ours = kGcmalloc, .peers = {kGlibc}},
  };
  std::vector<Row> rows{Row{"workload"}};
  for (const Ratio& ratio : ratios) rows.front().emplace_back(ratio.heading);
  for (const Result& result : results) {
    Row& row = rows.emplace_back(Row{result.workload});
    for (const Ratio& ratio : ratios) row.push_back(ratio.format(result));
  }
  return format_table(rows, 1);
}

}  // namespace

std::string render_markdown(std::span<const Result> results) {
  return std::format(
      "{}\n"
      "gcmalloc divided by its peers: under 1 is better. \"Best\" is the faster of mimalloc and\n"
      "jemalloc. RSS is the peak, or the final size in the memory set.\n"
      "\n{}",
      medians_table(results), ratios_table(results));
}

}  // namespace bench

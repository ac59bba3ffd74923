#include "driver/measure.hpp"

#include <cstdio>
#include <format>
#include <nlohmann/json.hpp>
#include <print>
#include <ranges>
#include <stdexcept>

namespace bench {
namespace {

void run_once(const Command& command, std::string& expected_checksum, Runs& runs) {
  const auto report = nlohmann::json::parse(capture(command));
  const auto checksum = report.at("checksum").get<std::string>();
  if (expected_checksum.empty()) expected_checksum = checksum;
  if (checksum != expected_checksum) {
    throw std::runtime_error(std::format("checksum {}, not {}", checksum, expected_checksum));
  }
  for (const Metric& metric : kMetrics) {
    runs.samples[metric.key].push_back(report.at(metric.key).get<double>());
  }
}

}  // namespace

Result measure(const CatalogEntry& workload, std::vector<Variant> variants, int repeat,
               std::chrono::seconds timeout) {
  std::erase_if(variants,
                [&](const Variant& variant) { return !variant.frees && !workload.can_leak; });
  Result result{.workload = workload.name, .set = workload.set, .checksum = {}, .runs = {}};
  for (Variant& variant : variants) {
    variant.launcher.arguments.push_back(workload.name);
    variant.launcher.arguments.emplace_back(variant.frees ? "free" : "nofree");
    variant.launcher.timeout = timeout;
    result.runs.emplace_back().variant = variant.name;
  }
  // Variants take turns, so that a slow spell on the machine falls on all of them.
  for (int round = 1; round <= repeat; ++round) {
    std::println(stderr, "{} {}/{}", workload.name, round, repeat);
    for (auto [variant, runs] : std::views::zip(variants, result.runs)) {
      if (!runs.failure.empty()) continue;
      try {
        run_once(variant.launcher, result.checksum, runs);
      } catch (const std::exception& error) {
        runs.failure = error.what();
        std::println(stderr, "{} failed on {}: {}", workload.name, variant.name, runs.failure);
      }
    }
  }
  return result;
}

}  // namespace bench

#include <nlohmann/json.hpp>

#include "driver/reports.hpp"

namespace bench {
namespace {

using Json = nlohmann::ordered_json;

Json describe(const Runs& runs) {
  if (!runs.failure.empty()) return {{"failure", runs.failure}};
  Json metrics;
  for (const Metric& metric : kMetrics) {
    metrics[std::string(metric.key)] = {{"median", runs.median(metric).value_or(0)},
                                        {"samples", runs.samples.at(metric.key)}};
  }
  return metrics;
}

}  // namespace

std::string render_json(std::span<const Result> results) {
  Json workloads;
  for (const Result& result : results) {
    Json allocators = Json::object();
    for (const Runs& runs : result.runs) allocators[std::string(runs.variant)] = describe(runs);
    workloads[result.workload] = {
        {"set", result.set}, {"checksum", result.checksum}, {"allocators", allocators}};
  }
  return workloads.dump(2) + '\n';
}

}  // namespace bench

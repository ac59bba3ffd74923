#include "driver/results.hpp"

#include <algorithm>
#include <numeric>

namespace bench {

std::optional<double> Runs::median(const Metric& metric) const {
  if (!failure.empty()) return std::nullopt;
  std::vector<double> values = samples.at(metric.key);
  std::ranges::sort(values);
  return std::midpoint(values[(values.size() - 1) / 2], values[values.size() / 2]);
}

std::optional<double> Result::median(std::string_view variant, const Metric& metric) const {
  const auto found = std::ranges::find(runs, variant, &Runs::variant);
  return found == runs.end() ? std::nullopt : found->median(metric);
}

bool Result::failed() const {
  return std::ranges::any_of(runs, [](const Runs& each) { return !each.failure.empty(); });
}

}  // namespace bench

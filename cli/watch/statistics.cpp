#include "watch/statistics.hpp"

#include <chrono>
#include <nlohmann/json.hpp>
#include <thread>

#include "render/publish.hpp"
#include "support/strings.hpp"
#include "watch/process_client.hpp"

namespace gcm::cli {
namespace {

using StatisticsJson = nlohmann::ordered_json;

constexpr std::string_view kTableHeading =
    "  heap MiB   live MiB  reclaimed MiB   cycles  abandoned   pauses  longest ms   total ms\n";

struct Metric {
  std::string_view name;  // A counter if it ends in _total, and otherwise a gauge.
  std::string_view labels;
  const char* json_pointer;
  std::string_view help;  // Empty for the further samples of a family.
};

constexpr auto kMetrics = std::to_array<Metric>({
    {"heap_bytes", "", "/bytes/heap", "Heap pages in use or kept for reuse."},
    {"limit_bytes", "", "/bytes/limit", "The soft limit on the heap; 0 if there is none."},
    {"live_bytes", "", "/bytes/live", "Bytes that the last cycle found reachable."},
    {"quarantined_bytes", "", "/bytes/spared", "Unreachable bytes that are not yet reclaimed."},
    {"allocated_bytes", "", "/bytes/allocated", "Bytes neither freed nor reclaimed."},
    {"reclaimed_bytes_total", "", "/bytes/reclaimed", "Leaked bytes that were reclaimed."},
    {"cycles_total", R"({kind="full"})", "/cycles/full", "Completed cycles."},
    {"cycles_total", R"({kind="minor"})", "/cycles/minor", ""},
    {"concurrent_cycles_total", "", "/cycles/concurrent", "Cycles that marked concurrently."},
    {"snapshot_cycles_total", "", "/cycles/snapshot", "Cycles that marked a snapshot."},
    {"collector_seconds_total", "", "/collector_us", "Time in cycles, summed over threads."},
    {"abandoned_cycles_total", "", "/cycles/abandoned", "Cycles that did not complete."},
    {"pauses_total", "", "/pauses/count", "Pauses of all threads."},
    {"pause_seconds_total", "", "/pauses/total_us", "Time in pauses."},
    {"longest_pause_seconds", "", "/pauses/longest_us", "The longest pause."},
    {"assists_total", "", "/assists/count", "Times that an allocating thread had to mark."},
    {"assist_seconds_total", "", "/assists/total_us", "Time in assists."},
    {"longest_assist_seconds", "", "/assists/longest_us", "The longest assist."},
});

std::string format_metric_family(std::string_view name, std::string_view help) {
  return std::format("# HELP gcmalloc_{0} {1}\n# TYPE gcmalloc_{0} {2}\n", name, help,
                     name.ends_with("_total") ? "counter" : "gauge");
}

std::string format_prometheus(const StatisticsJson& statistics) {
  std::string text;
  for (const Metric& metric : kMetrics) {
    if (!metric.help.empty()) text += format_metric_family(metric.name, metric.help);
    const auto value =
        statistics.at(StatisticsJson::json_pointer{metric.json_pointer}).get<std::uint64_t>();
    text += std::format("gcmalloc_{}{} ", metric.name, metric.labels);
    text += std::string_view{metric.json_pointer}.ends_with("_us")
                ? std::format("{:.6f}\n", static_cast<double>(value) / 1e6)
                : std::format("{}\n", value);
  }
  return text + format_metric_family("reclaiming", "1 unless why_not_reclaiming is set.") +
         std::format("gcmalloc_reclaiming {:d}\n", statistics.at("why_not_reclaiming").is_null());
}

std::string format_table_row(const StatisticsJson& statistics) {
  const auto get_number = [&](const char* group, const char* key) {
    return statistics.at(group).at(key).get<double>();
  };
  const auto get_mebibytes = [&](const char* key) { return get_number("bytes", key) / (1 << 20); };
  const StatisticsJson& reason = statistics.at("why_not_reclaiming");
  return std::format(
      "{:10.1f} {:10.1f} {:14.1f} {:8.0f} {:10.0f} {:8.0f} {:11.2f} {:10.1f}{}\n",
      get_mebibytes("heap"), get_mebibytes("live"), get_mebibytes("reclaimed"),
      get_number("cycles", "full") + get_number("cycles", "minor"),
      get_number("cycles", "abandoned"), get_number("pauses", "count"),
      get_number("pauses", "longest_us") / 1000, get_number("pauses", "total_us") / 1000,
      reason.is_null() ? "" : "  not reclaiming: " + printable(reason.get<std::string>()));
}

std::string format_statistics(const StatisticsJson& statistics, const StatisticsFlags& flags) {
  if (flags.prometheus) return format_prometheus(statistics);
  return flags.json ? statistics.dump() + '\n' : format_table_row(statistics);
}

}  // namespace

void print_statistics(pid_t process, const StatisticsFlags& flags) {
  const ProcessClient client{process};
  const auto make_check_error = [process](const std::string& reason) {
    return Error(ExitStatus::kNotReclaiming, "process {} is not reclaiming: {}", process, reason);
  };
  if (flags.check && client.is_confined())
    throw make_check_error("its seccomp filter forbids collecting or a reply");
  auto statistics = client.request_statistics();
  if (!statistics) throw Error("process {} ended before it replied", process);
  if (!flags.json && !flags.prometheus) print(kTableHeading, stdout);
  for (; statistics; statistics = client.request_statistics()) {
    print(format_statistics(*statistics, flags), stdout);
    const StatisticsJson& reason = statistics->at("why_not_reclaiming");
    if (flags.check && !reason.is_null()) throw make_check_error(reason.get<std::string>());
    if (flags.interval_seconds == 0) break;
    std::this_thread::sleep_for(std::chrono::duration<double>(flags.interval_seconds));
  }
}

}  // namespace gcm::cli

#include <memory>

#include "commands/subcommands.hpp"
#include "watch/statistics.hpp"

namespace gcm::cli {

void add_stats(CLI::App& parent, Invocation& invocation) {
  CLI::App& app = *parent.add_subcommand("stats", "Show a running process's heap and cycles");
  const auto flags = std::make_shared<StatisticsFlags>();
  add_process_argument(app, invocation.process);
  app.add_option("--every", flags->interval_seconds, "Repeat until the process ends")
      ->check(CLI::Range(0.01, 86'400.0))
      ->option_text("SECONDS");
  CLI::Option* json = app.add_flag("--json", flags->json, "Print every figure, as a line of JSON");
  app.add_flag("--prometheus", flags->prometheus, "Print metrics in Prometheus's text format")
      ->excludes(json);
  app.add_flag("--check", flags->check, "Exit 1 if the process is not reclaiming");
  app.callback([&, flags] { print_statistics(invocation.process, *flags); });
}

}  // namespace gcm::cli

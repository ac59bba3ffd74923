#include <array>
#include <memory>

#include "commands/subcommands.hpp"
#include "report/json.hpp"

namespace gcm::cli {

void add_diff(CLI::App& parent, Invocation& invocation) {
  CLI::App& app = *parent.add_subcommand("diff", "Rank the stacks that grew between two reports");
  const auto paths = std::make_shared<std::array<std::filesystem::path, 2>>();
  add_report_argument(app, "BEFORE", paths->front(), "The earlier report");
  add_report_argument(app, "AFTER", paths->back(), "The later report");
  add_terminal_flags(app, invocation.report_flags.terminal);
  app.callback([&, paths] {
    const Report before = load_report(paths->front());
    const Report after = load_report(paths->back());
    print(render_growth(before, after, invocation.report_flags.terminal.style_for(stdout)), stdout);
  });
}

}  // namespace gcm::cli

#include <memory>

#include "commands/subcommands.hpp"
#include "report/json.hpp"

namespace gcm::cli {

void add_render(CLI::App& parent, Invocation& invocation) {
  CLI::App& app = *parent.add_subcommand("render", "Show a saved leak report; exit 23 on leaks");
  const auto path = std::make_shared<std::filesystem::path>();
  add_report_argument(app, "REPORT", *path, "A report saved as JSON");
  add_report_flags(app, invocation.report_flags);
  app.callback([&, path] {
    invocation.status = publish(load_report(*path), invocation.report_flags, stdout);
  });
}

}  // namespace gcm::cli

#include "commands/subcommands.hpp"
#include "watch/leak_check.hpp"

namespace gcm::cli {

void add_leaks(CLI::App& parent, Invocation& invocation) {
  CLI::App& app =
      *parent.add_subcommand("leaks", "Run a command and report its leaks; exit 23 on leaks");
  app.footer("The command follows the flags: gcmalloc leaks [OPTIONS] -- COMMAND [ARGUMENT...]");
  add_report_flags(app, invocation.report_flags);
  const CLI::Option* shows_reachable =
      app.add_flag("--show-reachable")->description("Also list the largest reachable groups");
  add_option_flags(app, invocation.settings, "keep");
  app.prefix_command()->callback([&, shows_reachable] {
    invocation.report_flags.terminal.shows_reachable = shows_reachable->as<bool>();
    invocation.status = watch_command(get_command(app, invocation), "leaks", invocation.settings,
                                      invocation.report_flags);
  });
}

}  // namespace gcm::cli

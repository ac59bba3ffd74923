#include "commands/subcommands.hpp"
#include "watch/leak_check.hpp"

namespace gcm::cli {

void add_check(CLI::App& parent, Invocation& invocation) {
  CLI::App& app = *parent.add_subcommand("check", "Run a command and exit 23 if it hides pointers");
  app.footer("The command follows the flags: gcmalloc check [OPTIONS] -- COMMAND [ARGUMENT...]");
  add_report_flags(app, invocation.report_flags);
  add_option_flags(app, invocation.settings, "keep");
  app.prefix_command()->callback([&] {
    invocation.status = watch_command(get_command(app, invocation), "check", invocation.settings,
                                      invocation.report_flags);
  });
}

}  // namespace gcm::cli

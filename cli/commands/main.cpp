#include <algorithm>
#include <print>
#include <span>

#include "commands/subcommands.hpp"
#include "support/strings.hpp"

namespace gcm::cli {
namespace {

ExitStatus run_command_line(std::span<char*> arguments) {
  Invocation invocation;
  CLI::App app{"A garbage-collecting malloc for programs that leak", "gcmalloc"};
  app.set_version_flag("--version", "gcmalloc " GCMALLOC_VERSION);
  app.require_subcommand(0, 1);
  app.get_formatter()->column_width(32);
  add_run(app, invocation);
  add_leaks(app, invocation);
  add_memcheck(app, invocation);
  add_check(app, invocation);
  add_report(app, invocation);
  add_stats(app, invocation);
  add_render(app, invocation);
  add_diff(app, invocation);

  const bool takes_command =
      arguments.size() > 1 && std::ranges::any_of(app.get_subcommands({}), [&](CLI::App* command) {
        return command->check_name(arguments[1]) && command->get_prefix_command();
      });
  const auto end =
      takes_command ? std::ranges::find(arguments, std::string_view{"--"}) : arguments.end();
  invocation.separator_and_command.assign(end, arguments.end());
  try {
    app.parse(static_cast<int>(end - arguments.begin()), arguments.data());
  } catch (const CLI::Success& request) {
    app.exit(request);
    return ExitStatus::kSuccess;
  } catch (const CLI::ParseError& error) {
    throw Error("{}; see gcmalloc --help", error.what());
  }
  if (!app.get_subcommands().empty()) return invocation.status;
  print(app.help(), stderr);
  return ExitStatus::kBadInput;
}

}  // namespace
}  // namespace gcm::cli

int main(int argc, char** argv) {
  using namespace gcm::cli;
  try {
    return std::to_underlying(run_command_line({argv, argv + argc}));
  } catch (const std::exception& error) {
    std::println(stderr, "gcmalloc: {}", printable(error.what()));
    const auto* ours = dynamic_cast<const Error*>(&error);
    return std::to_underlying(ours != nullptr ? ours->status() : ExitStatus::kBadInput);
  }
}

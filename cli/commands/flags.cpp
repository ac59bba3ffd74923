#include <algorithm>
#include <climits>
#include <ranges>

#include "commands/flags.hpp"

namespace gcm::cli {

void add_option_flags(CLI::App& app, std::vector<Setting>& settings, std::string_view prefix) {
  for (const OptionSpec& spec : option_table()) {
    if (!spec.name.starts_with(prefix)) continue;
    std::string names = std::format("--{}", spec.name);
    if (names.contains('_')) {
      std::ranges::replace(names, '_', '-');
      names += std::format(",--{}", spec.name);
    }
    std::string help{spec.help};
    if (!spec.default_value.empty()) help += std::format(" [{}]", spec.default_value);
    app.add_option(names, CLI::callback_t{}, help)
        ->type_name(std::string{spec.value_name})
        ->take_all()
        ->each([&](const std::string& value) { settings.emplace_back(&spec, value); });
  }
}

void add_terminal_flags(CLI::App& app, TerminalFlags& flags) {
  static const std::map<std::string, ColorChoice> kChoices{{"auto", ColorChoice::kAuto},
                                                           {"always", ColorChoice::kAlways},
                                                           {"never", ColorChoice::kNever}};
  app.add_option_function<std::string>(
         "--color", [&](const std::string& choice) { flags.color = kChoices.at(choice); },
         "Colour the text; by default only on a terminal")
      ->check(CLI::IsMember(kChoices))
      ->option_text("auto|always|never");
  app.add_option("--top", flags.top,
                 std::format("Entries to print of each list; 0 prints all [{}]", flags.top))
      ->check(CLI::Range(0, INT_MAX))
      ->option_text("COUNT");
}

void add_report_flags(CLI::App& app, ReportFlags& flags) {
  // As strings: CLI11 would read a path as a stream does, and drop quotes and backslashes.
  const auto add_file = [&](const char* name, auto& path, const char* help) {
    return app.add_option<std::remove_reference_t<decltype(path)>, std::string>(name, path, help)
        ->option_text("FILE");
  };
  add_file("--json", flags.json, "Save the report as JSON");
  add_file("--html", flags.html, "Save the report as one self-contained page");
  add_file("--pprof", flags.pprof, "Save the report as a profile for pprof");
  add_file("--baseline", flags.baseline, "Fail only on leaks that this saved report lacks");
  app.add_option("--suppressions", CLI::callback_t{},
                 "Ignore leaks listed in LeakSanitizer's or valgrind's format; may be repeated")
      ->option_text("FILE")
      ->take_all()
      ->each([&](const std::string& file) { flags.suppressions.emplace_back(file); });
  add_file("--gen-suppressions", flags.generate_suppressions,
           "Write suppressions for the leaks that remain");
  app.add_option("--allow-unexamined", CLI::callback_t{},
                 "Only warn if a process with this name is not examined; may be repeated")
      ->option_text("GLOB")
      ->take_all()
      ->each([&](const std::string& glob) { flags.allowed_unexamined.push_back(glob); });
  add_terminal_flags(app, flags.terminal);
}

std::vector<std::string> get_command(const CLI::App& app, const Invocation& invocation) {
  std::vector<std::string> command = app.remaining();
  if (!command.empty() && command.front().starts_with('-')) {
    throw Error("unknown flag {}; see gcmalloc {} --help", command.front(), app.get_name());
  }
  const bool drop_separator = command.empty();
  command.append_range(invocation.separator_and_command | std::views::drop(drop_separator ? 1 : 0));
  if (command.empty()) throw Error("no command: gcmalloc {} [FLAGS] -- COMMAND", app.get_name());
  return command;
}

void add_process_argument(CLI::App& app, pid_t& process) {
  app.add_option("PID", process, "A process that runs under gcmalloc")
      ->required()
      ->check(CLI::Range(1, INT_MAX))
      ->option_text(" ");
}

void add_report_argument(CLI::App& app, const char* name, std::filesystem::path& path,
                         const char* help) {
  app.add_option<std::filesystem::path, std::string>(name, path, help)
      ->required()
      ->option_text(" ");
}

}  // namespace gcm::cli

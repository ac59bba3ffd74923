#include <memory>
#include <ranges>

#include "commands/subcommands.hpp"
#include "launch/launch.hpp"
#include "watch/leak_check.hpp"
#include "watch/report_saver.hpp"

namespace gcm::cli {
namespace {

void add_saving_flags(CLI::App& app, ReportSaver::Settings& settings) {
  app.add_option("--save-every", settings.interval_seconds,
                 "Save each process's first and latest report at this interval")
      ->check(CLI::Range(0.01, 86'400.0))
      ->option_text("SECONDS");
  app.add_option("--save-at", settings.heap_bytes, "Save a report when a heap reaches this size")
      ->transform(CLI::AsSizeValue(false))
      ->option_text("SIZE");
  app.add_option<std::filesystem::path, std::string>("--save-to", settings.output_directory,
                                                     "Where these reports go [.]")
      ->option_text("DIRECTORY");
}

}  // namespace

void add_run(CLI::App& parent, Invocation& invocation) {
  CLI::App& app = *parent.add_subcommand("run", "Run a command with its leaks collected");
  app.footer(
      "The command follows the flags: gcmalloc run [OPTIONS] -- COMMAND [ARGUMENT...]\n"
      "Each flag is also a key of GCMALLOC_OPTIONS=key=value:key=value. Sizes take K, M and G.");
  add_option_flags(app, invocation.settings);
  app.add_flag_callback(
      "--libgc", preload_libgc_adapter,
      "Replace libgc, Boehm's collector; blocks from malloc are then never reclaimed");
  CLI::Option* sample =
      app.add_flag("--sample")->description("Also report the stacks whose blocks were reclaimed");
  sample->excludes("--watch");
  const std::size_t own_flags = app.get_options().size();
  add_report_flags(app, invocation.report_flags);
  const auto saving = std::make_shared<ReportSaver::Settings>();
  add_saving_flags(app, *saving);
  for (CLI::Option* flag : app.get_options() | std::views::drop(own_flags)) {
    flag->needs(sample)->group("With --sample");
  }
  app.prefix_command()->callback([&, sample, saving] {
    if (!sample->as<bool>())
      PreloadedCommand{get_command(app, invocation), invocation.settings}.exec();
    const ReportSaver saver{*saving};
    invocation.status = watch_command(get_command(app, invocation), "sample", invocation.settings,
                                      invocation.report_flags);
  });
}

}  // namespace gcm::cli

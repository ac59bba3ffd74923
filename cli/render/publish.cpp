#include "render/publish.hpp"

#include <fnmatch.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

#include "render/html.hpp"
#include "render/pprof.hpp"
#include "report/comparison.hpp"
#include "report/json.hpp"
#include "report/suppressions.hpp"
#include "support/files.hpp"
#include "support/strings.hpp"

namespace gcm::cli {

TextStyle TerminalFlags::style_for(std::FILE* stream) const {
  const bool supports_color = isatty(fileno(stream)) != 0 &&
                              environment_value("NO_COLOR").empty() &&
                              environment_value("TERM") != "dumb";
  return {.color = color == ColorChoice::kAuto ? supports_color : color == ColorChoice::kAlways,
          .top = top,
          .shows_reachable = shows_reachable || top == 0};
}

std::vector<Suppression> load_suppressions(std::span<const std::filesystem::path> files) {
  std::vector<Suppression> suppressions;
  for (const auto& file : files) {
    suppressions.append_range(parse_suppressions(read_file(file), file.native()));
  }
  return suppressions;
}

void check_files(const ReportFlags& flags) {
  load_suppressions(flags.suppressions);
  if (!flags.baseline.empty()) load_report(flags.baseline);
  for (const auto& file : {flags.json, flags.html, flags.pprof, flags.generate_suppressions}) {
    if (!file.empty()) check_writable(file);
  }
}

void apply_filters(Report& report, const ReportFlags& flags) {
  std::vector<Suppression> suppressions = load_suppressions(flags.suppressions);
  apply_suppressions(report, report.leaks, suppressions);
  list_unused_suppressions(report, suppressions);
  if (!flags.baseline.empty()) apply_baseline(report, load_report(flags.baseline));

  std::erase_if(report.unexamined, [&](const UnexaminedProcess& unexamined) {
    const Process& process = unexamined.process;
    const std::string name{process.command.empty() ? "" : file_name_of(process.command.front())};
    const bool is_allowed = std::ranges::any_of(flags.allowed_unexamined, [&](const auto& glob) {
      return fnmatch(glob.c_str(), name.c_str(), 0) == 0 ||
             fnmatch(glob.c_str(), process.get_command_line().c_str(), 0) == 0;
    });
    if (is_allowed) report.warnings.push_back(describe_unexamined(unexamined));
    return is_allowed;
  });
}

ExitStatus publish(Report report, const ReportFlags& flags, std::FILE* stream,
                   bool fails_on_leaks) {
  apply_filters(report, flags);
  const std::uint32_t process = report.processes.empty() ? 0 : report.processes.front().pid;
  const auto save = [&](const std::filesystem::path& pattern, auto render) {
    if (!pattern.empty()) write_file(expand_process_id(pattern.native(), process), render(report));
  };
  save(flags.json, to_json);
  save(flags.html, render_html);
  save(flags.pprof, render_pprof);
  save(flags.generate_suppressions, generate_suppressions);
  print(render_text(report, flags.terminal.style_for(stream)), stream);
  if (fails_on_leaks && report.has_leaks()) return ExitStatus::kLeaks;
  return report.unexamined.empty() ? ExitStatus::kSuccess : ExitStatus::kBadInput;
}

void print(std::string_view text, std::FILE* stream) {
  if (std::fwrite(text.data(), 1, text.size(), stream) != text.size() || std::fflush(stream) != 0) {
    throw Error("cannot print the report: {}", std::strerror(errno));
  }
}

}  // namespace gcm::cli

// The last step of every command that produces a report.
#pragma once

#include <cstdio>
#include <filesystem>
#include <vector>

#include "render/text.hpp"
#include "report/suppressions.hpp"
#include "support/error.hpp"

namespace gcm::cli {

enum class ColorChoice : std::uint8_t { kAuto, kAlways, kNever };

struct TerminalFlags {
  ColorChoice color = ColorChoice::kAuto;
  std::size_t top = TextStyle{}.top;
  bool shows_reachable = true;

  [[nodiscard]] TextStyle style_for(std::FILE* stream) const;
};

// An empty path means no file. In an output path, %p stands for the id of the first process.
struct ReportFlags {
  std::filesystem::path json;
  std::filesystem::path html;
  std::filesystem::path pprof;
  std::filesystem::path baseline;
  std::vector<std::filesystem::path> suppressions;
  std::filesystem::path generate_suppressions;
  std::vector<std::string> allowed_unexamined;  // Globs for a program's name or command line.
  TerminalFlags terminal;

  // Whether any output has the stacks of reachable blocks.
  [[nodiscard]] bool needs_reachable_stacks() const {
    return terminal.shows_reachable || terminal.top == 0 || !json.empty() || !html.empty() ||
           !pprof.empty();
  }
};

// Throws now what publish() would throw about its files, so that no long run is wasted.
void check_files(const ReportFlags& flags);

std::vector<Suppression> load_suppressions(std::span<const std::filesystem::path> files);

// Applies the suppressions, the baseline and --allow-unexamined.
void apply_filters(Report& report, const ReportFlags& flags);

// Applies the filters, writes the files and prints the text to `stream`. Returns kLeaks if any leak
// remains, and otherwise kBadInput if a process was not examined.
ExitStatus publish(Report report, const ReportFlags& flags, std::FILE* stream,
                   bool fails_on_leaks = true);

// Throws if the text cannot be written whole.
void print(std::string_view text, std::FILE* stream);

}  // namespace gcm::cli

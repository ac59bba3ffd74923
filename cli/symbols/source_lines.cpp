#include "symbols/source_lines.hpp"

#include <filesystem>
#include <fstream>
#include <map>

#include "report/stack_folding.hpp"
#include "support/strings.hpp"

namespace gcm::cli {
namespace {

// Of each list; bounds the time for a report with very many stacks.
constexpr std::size_t kMaxGroupsWithSource = 1000;
constexpr std::size_t kMaxSourceLength = 120;

using FramesByLine = std::multimap<std::uint32_t, Frame*>;

void read_lines(const std::string& path, const FramesByLine& frames) {
  if (std::error_code error; !std::filesystem::is_regular_file(path, error)) return;
  std::ifstream file{path};
  std::string line;
  std::uint32_t line_number = 0;
  for (const auto& [frame_line, frame] : frames) {
    while (line_number < frame_line && std::getline(file, line)) ++line_number;
    if (line_number != frame_line) return;
    if (line.starts_with("\xEF\xBB\xBF")) line.erase(0, 3);
    std::ranges::replace(line, '\t', ' ');
    const std::string_view text = trim(line);
    frame->source = text.substr(0, kMaxSourceLength);
    if (text.size() > kMaxSourceLength) frame->source += "...";
  }
}

}  // namespace

void add_source_lines(Report& report) {
  std::map<std::string, FramesByLine> files;
  const auto add_groups = [&](const auto& groups) {
    const auto largest = std::span(groups).first(std::min(groups.size(), kMaxGroupsWithSource));
    for (const auto& group : largest) {
      if (group.stack.empty()) continue;
      Frame& frame = report.frames[find_program_frame(report, group.stack)];
      // A relative path is from a build directory that we do not know.
      if (frame.file.starts_with('/')) files[frame.file].emplace(frame.line, &frame);
    }
    return largest;
  };
  for (const Leak& leak : add_groups(report.leaks)) add_groups(leak.holds);
  add_groups(report.reachable);
  for (const auto& [path, frames] : files) read_lines(path, frames);
}

}  // namespace gcm::cli

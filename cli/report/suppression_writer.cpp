#include <algorithm>
#include <format>
#include <set>

#include "report/allocators.hpp"
#include "report/stack_folding.hpp"
#include "report/suppressions.hpp"
#include "support/strings.hpp"

namespace gcm::cli {
namespace {

// By default valgrind records 12 frames, of which the allocator takes up to two, and an entry that
// is longer than the stack does not match.
constexpr std::size_t kMaxPhysicalFrames = 10;
// Some versions of valgrind read no more than 24 lines of frames from an entry.
constexpr std::size_t kMaxFrameLines = 22;

// The format cannot quote, so characters that would break a line or widen a match become "?".
std::string to_pattern(std::string_view name) {
  std::string pattern{name};
  std::ranges::replace_if(pattern, [](unsigned char c) { return c < ' ' || c == '*'; }, '?');
  return pattern;
}

// The names in the C and C++ libraries depend on whether their debug files are installed.
std::string format_frame_pattern(const Report& report, const Frame& frame) {
  if (!frame.symbol.empty() && !is_in_runtime_library(report, frame)) {
    return "fun:" + to_pattern(frame.symbol);
  }
  if (!frame.module) return "obj:*";
  return std::format("obj:*/{}*", to_pattern(unversioned_name_of(report.module_path(frame))));
}

std::string format_frame_lines(const Report& report, const Stack& stack) {
  std::vector<std::string> lines;
  const AllocatorInfo& allocator = find_allocator(report.frames[stack.front()].allocator);
  for (const auto line : split(allocator.suppression_lines, '|')) lines.emplace_back(line);

  const StackView frames = trim_startup_frames(report, stack);
  std::size_t physical_count = 0;
  bool has_program_frame = false;
  for (std::size_t depth = 0; depth < frames.size() && lines.size() < kMaxFrameLines; ++depth) {
    const Frame& frame = report.frames[frames[depth]];
    if (physical_count >= kMaxPhysicalFrames && has_program_frame) break;
    if (!frame.inlined) ++physical_count;
    // Of a run of library frames, only the function that the program called is named.
    if (!is_runtime_code(report, frame)) {
      has_program_frame = true;
    } else {
      if (lines.back() != "...") lines.emplace_back("...");
      if (depth + 1 < frames.size() && is_runtime_code(report, report.frames[frames[depth + 1]])) {
        continue;
      }
    }
    lines.push_back(format_frame_pattern(report, frame));
  }
  std::string text;
  for (const std::string& line : lines) text.append("   ").append(line).append("\n");
  return text;
}

}  // namespace

std::string format_suppression(const Report& report, const Stack& stack, LeakKind kind,
                               std::string_view name) {
  return std::format("{{\n   {}\n   Memcheck:Leak\n   match-leak-kinds: {}\n{}}}\n", name,
                     kLeakKindNames.at(kind), format_frame_lines(report, stack));
}

std::string generate_suppressions(const Report& report) {
  std::string text = "# Written by gcmalloc, in valgrind's format.\n";
  std::set<std::string> written;
  for (const Leak& leak : report.leaks) {
    if (leak.status != LeakStatus::kReported) continue;
    // Valgrind may count any member of a cycle as the direct one.
    for (const Stack* stack : leak.get_member_stacks()) {
      // An entry with no frames would suppress every leak.
      if (stack->empty() || !written.insert(format_frame_lines(report, *stack)).second) continue;
      text += format_suppression(report, *stack, kDefinite, std::format("leak-{}", written.size()));
    }
  }
  return text;
}

}  // namespace gcm::cli

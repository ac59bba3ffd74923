#include "render/text_writer.hpp"

#include <array>
#include <format>

#include "report/function_names.hpp"
#include "support/strings.hpp"

namespace gcm::cli {
namespace {

constexpr std::string_view kBold = "1";
constexpr std::string_view kDim = "2";
constexpr std::string_view kPlain;

struct Label {
  std::string_view text;
  std::string_view attributes;
};

// In order of Severity, in GCC's colours.
constexpr auto kLabels = std::to_array<Label>(
    {{"error:", "1;31"}, {"warning:", "1;35"}, {"note:", "1;36"}, {"summary:", "1;32"}});

// In order of RootKind.
constexpr auto kRootPhrases =
    std::to_array<std::string_view>({"the global", "the stack of", "a register of", "the mapping"});

// Enough to see past a wrapper such as xmalloc, while a step of a path stays brief.
constexpr std::size_t kFramesPerStep = 2;
// Shown at each end of a long path.
constexpr std::size_t kStepsPerEnd = 3;

}  // namespace

std::string format_number(std::uint64_t number) {
  std::string digits = std::to_string(number);
  for (auto end = std::ssize(digits) - 3; end > 0; end -= 3) digits.insert(end, ",");
  return digits;
}

std::string format_quantity(std::uint64_t count, std::string_view noun) {
  const std::string_view plural = noun.ends_with('s') ? "es" : "s";
  return std::format("{} {}{}", format_number(count), noun, count == 1 ? "" : plural);
}

std::string format_count(const AllocationCount& count) {
  return format_quantity(count.bytes, "byte") + " in " + format_quantity(count.blocks, "block");
}

std::string format_rounded_count(const AllocationCount& count) {
  constexpr std::uint64_t kMebibyte = 1 << 20;
  if (count.bytes < kMebibyte) return format_count(count);
  return std::format("{}.{} MiB in {}", format_number(count.bytes / kMebibyte),
                     count.bytes % kMebibyte * 10 / kMebibyte,
                     format_quantity(count.blocks, "block"));
}

std::string describe_root(const RetentionPath& path) {
  return std::format("{} {}", kRootPhrases.at(std::to_underlying(path.root_kind)), path.root);
}

std::string format_location(const Report& report, const Frame& frame) {
  if (!frame.file.empty() && frame.line != 0) return std::format("{}:{}", frame.file, frame.line);
  if (!frame.module) return std::format("{:#x}", frame.offset);
  return std::format("{}+{:#x}", file_name_of(report.module_path(frame)), frame.offset);
}

void TextWriter::write(std::string_view text, std::string_view attributes) {
  text_ += style_.color && !attributes.empty()
               ? std::format("\x1b[{}m{}\x1b[0m", attributes, printable(text))
               : printable(text);
}

void TextWriter::write_heading(std::string_view location, Severity severity,
                               std::string_view message) {
  const Label& label = kLabels.at(std::to_underlying(severity));
  write(std::format("{}:", location), kBold);
  text_ += ' ';
  write(label.text, label.attributes);
  text_ += ' ';
  write(message, kPlain);
  text_ += '\n';
}

void TextWriter::write_frame(const FoldedFrame& folded) {
  const Frame& frame = report_.frames[folded.index];
  const std::string name = shows_all() ? frame.function : shorten_name(frame.function);
  if (folded.is_runtime) {
    write(name.empty() ? format_location(report_, frame) : name, kDim);
    if (folded.count > 1) write(std::format(" ({} library frames)", folded.count), kDim);
  } else {
    write(name, kBold);
    write((name.empty() ? "" : " at ") + format_location(report_, frame), kPlain);
    if (frame.inlined) write(" (inlined)", kDim);
    if (folded.count > 1) write(std::format(" ({} times)", folded.count), kDim);
  }
  text_ += '\n';
}

std::vector<FoldedFrame> TextWriter::select_frames(StackView stack) const {
  if (!shows_all()) return fold_stack(report_, stack);
  std::vector<FoldedFrame> frames;
  frames.reserve(stack.size());
  for (const auto index : stack) frames.push_back({.index = index, .depth = frames.size()});
  return frames;
}

void TextWriter::write_diagnostic(Severity severity, std::string_view message) {
  write_heading("gcmalloc", severity, message);
}

void TextWriter::write_diagnostic(Severity severity, std::string_view message, StackView stack,
                                  StackView parent) {
  if (stack.empty()) {
    write_diagnostic(severity, std::format("{} (no stack was recorded)", message));
    return;
  }
  const std::uint32_t first_index = find_program_frame(report_, stack);
  const Frame& first = report_.frames[first_index];
  write_heading(format_location(report_, first), severity, message);
  if (!first.source.empty()) {
    write(std::format("{:>7} | ", first.line), kDim);
    write(first.source, kPlain);
    text_ += '\n';
  }
  const auto shared_count =
      std::mismatch(stack.rbegin(), stack.rend(), parent.rbegin(), parent.rend()).first -
      stack.rbegin();
  bool has_written_first = false;
  for (const FoldedFrame& frame : select_frames(stack)) {
    if (has_written_first && !shows_all() && frame.depth + shared_count >= stack.size()) break;
    has_written_first |= frame.index == first_index;
    write(std::format("    #{:<2} ", frame.depth), kDim);
    write_frame(frame);
  }
}

void TextWriter::write_retention_path(const RetentionPath& path) {
  write("  held by " + describe_root(path), kPlain);
  text_ += '\n';
  for (std::size_t index = 0; index < path.steps.size(); ++index) {
    if (!shows_all() && index == kStepsPerEnd && path.steps.size() > (2 * kStepsPerEnd) + 1) {
      index = path.steps.size() - kStepsPerEnd;
      text_ += std::format("    -> {} more steps\n", format_number(index - kStepsPerEnd));
    }
    const PathStep& step = path.steps[index];
    text_ += step.blocks == 1 ? "    -> a block from\n"
                              : std::format("    -> a chain of {} from\n",
                                            format_quantity(step.blocks, "block"));
    std::size_t written_count = 0;
    for (const FoldedFrame& frame : fold_stack(report_, step.stack)) {
      if (frame.is_runtime || ++written_count > kFramesPerStep) continue;
      text_ += "         ";
      write_frame(frame);
    }
  }
}

}  // namespace gcm::cli

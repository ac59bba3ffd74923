#pragma once

#include <algorithm>
#include <span>
#include <string>
#include <string_view>

#include "render/text.hpp"
#include "report/stack_folding.hpp"

namespace gcm::cli {

// "1,024".
std::string format_number(std::uint64_t number);
// "1,024 bytes", "1 block".
std::string format_quantity(std::uint64_t count, std::string_view noun);
// "1,024 bytes in 1 block".
std::string format_count(const AllocationCount& count);
// "212.0 MiB in 40,000 blocks".
std::string format_rounded_count(const AllocationCount& count);
// "the global cache in server".
std::string describe_root(const RetentionPath& path);
// "file:line", or else "module+0x10".
std::string format_location(const Report& report, const Frame& frame);

enum class Severity : std::uint8_t { kError, kWarning, kNote, kSummary };

// The parts of a text report. All text that came from a report is escaped here.
class TextWriter {
 public:
  TextWriter(const Report& report, const TextStyle& style) : report_(report), style_(style) {}

  // "gcmalloc: note: message"
  void write_diagnostic(Severity severity, std::string_view message);
  // "file:line: note: message", the source line, and the stack up to where it joins `parent`.
  void write_diagnostic(Severity severity, std::string_view message, StackView stack,
                        StackView parent = {});
  void write_retention_path(const RetentionPath& path);
  void write_blank_line() { text_ += '\n'; }

  // Calls `write` for at most `limit` items, and says how many are left out.
  template <typename Items>
  void write_first(const Items& items, std::string_view noun, auto write,
                   std::size_t limit = SIZE_MAX) {
    const std::size_t count =
        shows_all() ? items.size() : std::min({items.size(), style_.top, limit});
    for (const auto& item : std::span(items).first(count)) write(item);
    if (count == items.size()) return;
    write_diagnostic(Severity::kNote,
                     format_quantity(items.size() - count, noun) + " not shown; --top 0 shows all");
  }

  [[nodiscard]] bool shows_all() const { return style_.top == 0; }
  std::string finish() && { return std::move(text_); }

 private:
  void write_heading(std::string_view location, Severity severity, std::string_view message);
  void write_frame(const FoldedFrame& folded);
  void write(std::string_view text, std::string_view attributes);
  [[nodiscard]] std::vector<FoldedFrame> select_frames(StackView stack) const;

  const Report& report_;
  TextStyle style_;
  std::string text_;
};

}  // namespace gcm::cli

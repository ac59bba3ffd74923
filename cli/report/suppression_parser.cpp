#include <algorithm>
#include <array>
#include <charconv>

#include "report/suppressions.hpp"
#include "support/error.hpp"
#include "support/strings.hpp"

namespace gcm::cli {
namespace {

using Subject = FramePattern::Subject;

bool consume(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text = trim(text.substr(prefix.size()));
  return true;
}

// Quotes the characters that are special to fnmatch but not to the file's format.
std::string to_glob(std::string_view pattern, std::string_view literals) {
  std::string glob;
  for (const char character : pattern) {
    if (literals.contains(character)) glob += '\\';
    glob += character;
  }
  return glob;
}

FramePattern make_valgrind_pattern(Subject subject, std::string_view pattern,
                                   std::uint32_t line = 0) {
  return {.subject = subject, .glob = to_glob(pattern, "\\["), .line = line};
}

// "FILE" or "FILE:LINE".
FramePattern make_source_pattern(std::string_view pattern) {
  const auto colon = pattern.rfind(':');
  std::uint32_t line = 0;
  if (colon != std::string_view::npos &&
      std::from_chars(pattern.begin() + colon + 1, pattern.end(), line).ptr == pattern.end()) {
    return make_valgrind_pattern(Subject::kSource, pattern.substr(0, colon), line);
  }
  return make_valgrind_pattern(Subject::kSource, pattern);
}

class Parser {
 public:
  Parser(std::string_view text, std::string_view file_name) : file_name_(file_name) {
    if (text.contains('\0')) {
      throw Error("{}: not UTF-8 text; if it is UTF-16, save it again as UTF-8", file_name);
    }
    constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
    if (text.starts_with(kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());
    lines_ = split(text, text.contains('\n') ? '\n' : '\r');
  }

  std::vector<Suppression> parse() && {
    while (advance()) {
      if (line_ == "{") {
        parse_valgrind_entry();
      } else if (consume(line_, "leak:")) {
        parse_sanitizer_pattern(line_);
      } else {
        fail_expecting("\"leak:PATTERN\" or \"{\"");
      }
    }
    return std::move(suppressions_);
  }

 private:
  // Moves to the next line that is not blank or a comment.
  bool advance() {
    while (line_number_ < lines_.size()) {
      line_ = trim(lines_[line_number_++]);
      if (!line_.empty() && !line_.starts_with('#')) return true;
    }
    return false;
  }

  void advance_within_entry(std::size_t opened_at) {
    if (!advance() || line_ == "{") {
      throw Error("{}:{}: this \"{{\" is never closed", file_name_, opened_at);
    }
  }

  [[noreturn]] void fail_expecting(std::string_view expected) const {
    throw Error("{}:{}: expected {}, found \"{}\"", file_name_, line_number_, expected,
                trim(lines_[line_number_ - 1]));
  }

  // A substring of any frame's name, unless anchored with ^ or $.
  void parse_sanitizer_pattern(std::string_view pattern) {
    std::string description = std::format("{}:{}: leak:{}", file_name_, line_number_, pattern);
    const bool at_start = consume(pattern, "^");
    const bool at_end = pattern.ends_with('$');
    if (at_end) pattern.remove_suffix(1);
    if (pattern.empty()) fail_expecting("a function, file or library after \"leak:\"");
    const std::string glob = (at_start ? "" : "*") + to_glob(pattern, "\\[?") + (at_end ? "" : "*");
    suppressions_.push_back({.description = std::move(description),
                             .frames = {{}, {.subject = Subject::kAnyName, .glob = glob}}});
  }

  void parse_valgrind_entry() {
    const std::size_t opened_at = line_number_;
    const auto next = [&] { advance_within_entry(opened_at); };
    next();
    if (line_ == "}") fail_expecting("the suppression's name");
    Suppression suppression{.description = std::format("{}:{}: {}", file_name_, opened_at, line_),
                            .frames = {}};
    next();
    const auto tools_and_kind = split(line_, ':');
    if (tools_and_kind.size() != 2 || tools_and_kind[0] == "fun" || tools_and_kind[0] == "obj" ||
        line_.starts_with("match-leak-kinds")) {
      fail_expecting("\"Memcheck:Leak\" or another TOOL:KIND after the suppression's name");
    }
    if (trim(tools_and_kind[1]) != "Leak") {
      while (line_ != "}") next();
      return;
    }
    next();
    if (consume(line_, "match-leak-kinds:")) {
      const auto kinds = parse_leak_kinds(line_);
      if (!kinds) fail_expecting(kLeakKindsSyntax);
      suppression.kinds = *kinds;
      next();
    }
    for (; line_ != "}" || suppression.frames.empty(); next()) {
      suppression.frames.push_back(parse_frame());
    }
    suppressions_.push_back(std::move(suppression));
  }

  FramePattern parse_frame() {
    if (line_ == "...") return {};
    if (consume(line_, "fun:")) return make_valgrind_pattern(Subject::kFunction, line_);
    if (consume(line_, "obj:")) return make_valgrind_pattern(Subject::kModule, line_);
    if (consume(line_, "src:")) return make_source_pattern(line_);
    fail_expecting(R"(a frame: "fun:", "obj:", "src:" or "...")");
  }

  std::string_view file_name_;
  std::vector<std::string_view> lines_;
  std::size_t line_number_ = 0;
  std::string_view line_;
  std::vector<Suppression> suppressions_;
};

}  // namespace

std::optional<LeakKinds> parse_leak_kinds(std::string_view text) {
  if (text == "all") return LeakKinds{}.set();
  LeakKinds kinds;
  if (text == "none") return kinds;
  for (const std::string_view name : split(text, ',')) {
    const auto* const found = std::ranges::find(kLeakKindNames, trim(name));
    if (found == kLeakKindNames.end()) return std::nullopt;
    kinds.set(found - kLeakKindNames.begin());
  }
  return kinds.any() ? std::optional{kinds} : std::nullopt;
}

std::vector<Suppression> parse_suppressions(std::string_view text, std::string_view file_name) {
  return Parser{text, file_name}.parse();
}

}  // namespace gcm::cli

#include "report/suppressions.hpp"

#include <fnmatch.h>

#include <algorithm>

#include "report/allocators.hpp"
#include "report/stack_folding.hpp"
#include "support/strings.hpp"

namespace gcm::cli {
namespace {

using Subject = FramePattern::Subject;

bool matches_glob(const FramePattern& pattern, std::string_view text) {
  return fnmatch(pattern.glob.c_str(), std::string{text}.c_str(), 0) == 0;
}

bool matches_allocator_frame(const FramePattern& pattern, std::string_view names, bool is_in_libc) {
  if (names.empty()) return false;
  switch (pattern.subject) {
    case Subject::kModule:
      if (is_in_libc) return matches_glob(pattern, "/usr/lib/x86_64-linux-gnu/libc.so.6");
      return pattern.glob == "*" || pattern.glob.contains("vgpreload");
    case Subject::kSource:
      return matches_glob(pattern, "vg_replace_malloc.c") ||
             (is_in_libc && (matches_glob(pattern, "strdup.c") || pattern.glob == "strndup.c"));
    default:
      return std::ranges::any_of(split(names, '|'),
                                 [&](auto name) { return matches_glob(pattern, name); });
  }
}

// Tools choose different aliases of libc's functions, and valgrind makes libc use clone for clone3.
std::string_view get_canonical_libc_name(std::string_view name) {
  name = name.substr(0, name.find('@'));
  if (name.starts_with("__GI_")) name.remove_prefix(5);
  while (name.starts_with('_')) name.remove_prefix(1);
  return name == "clone3" ? "clone" : name;
}

bool matches_function(const FramePattern& pattern, const Report& report, const Frame& frame) {
  if (frame.inlined && pattern.glob == "UnknownInlinedFun") return true;
  if (file_name_of(report.module_path(frame)).starts_with("libc.so")) {
    const std::string_view name = get_canonical_libc_name(pattern.glob);
    // Only libc's debug file names the functions that start a thread.
    if (name == "(below main)" || name == get_canonical_libc_name(frame.symbol) ||
        (frame.symbol.empty() && (name == "start_thread" || name == "clone"))) {
      return true;
    }
  }
  return matches_glob(pattern, frame.symbol.empty() ? "???" : frame.symbol) ||
         (!frame.function.empty() && matches_glob(pattern, frame.function));
}

bool matches_frame(const FramePattern& pattern, const Report& report, const Frame& frame) {
  const auto matches = [&](std::string_view text) {
    return !text.empty() && matches_glob(pattern, text);
  };
  switch (pattern.subject) {
    case Subject::kAnyFrames:
      return true;
    case Subject::kFunction:
      return matches_function(pattern, report, frame);
    case Subject::kModule:
      return matches_glob(pattern, report.module_path(frame));
    case Subject::kSource:
      return matches(file_name_of(frame.file)) && (pattern.line == 0 || pattern.line == frame.line);
    case Subject::kAnyName:
      return matches(frame.function) || matches(frame.file) || matches(report.module_path(frame));
  }
  std::unreachable();
}

// Runs one suppression over stacks, trying each pattern on each distinct frame at most once. The
// allocation function counts as two frames before the stack's own: an inner and an outer one.
class Matcher {
 public:
  Matcher(const Suppression& suppression, const Report& report)
      : patterns_(suppression.frames),
        report_(report),
        results_(patterns_.size() * report.frames.size()) {}

  bool matches(const Stack& stack) {
    const AllocatorInfo& allocator = find_allocator(
        stack.empty() ? std::string_view{} : report_.frames[stack.front()].allocator);
    consumed_.assign(kAllocatorFrames + stack.size() + 1, 0);
    consumed_[0] = 1;
    for (std::size_t pattern = 0; pattern < patterns_.size(); ++pattern) {
      const auto first = std::ranges::find(consumed_, 1);
      if (first == consumed_.end()) return false;
      if (patterns_[pattern].subject == Subject::kAnyFrames) {
        std::fill(first, consumed_.end(), 1);
      } else {
        consume_frame(pattern, stack, allocator);
      }
    }
    return std::ranges::contains(consumed_, 1);
  }

 private:
  static constexpr std::size_t kAllocatorFrames = 2;

  void consume_frame(std::size_t index, const Stack& stack, const AllocatorInfo& allocator) {
    // An entry may leave out strdup's own frame, and inlined frames.
    const std::span before_frame = std::span(consumed_).subspan(kAllocatorFrames);
    if (allocator.is_in_libc) before_frame[0] |= consumed_[1];
    for (std::size_t depth = 0; depth < stack.size(); ++depth) {
      if (report_.frames[stack[depth]].inlined) before_frame[depth + 1] |= before_frame[depth];
    }
    for (std::size_t depth = stack.size(); depth-- > 0;) {
      before_frame[depth + 1] = before_frame[depth] != 0 && test_frame(index, stack[depth]);
    }

    // LeakSanitizer's patterns match anywhere, so a frame that may not exist would match too much.
    const FramePattern& pattern = patterns_[index];
    const bool is_substring = pattern.subject == Subject::kAnyName;
    const bool may_match = !is_substring || !allocator.name.empty();
    before_frame[0] = may_match && (consumed_[1] | consumed_[0]) != 0 &&
                      matches_allocator_frame(pattern, allocator.outer_names, allocator.is_in_libc);
    consumed_[1] = may_match && consumed_[0] != 0 && (!is_substring || allocator.is_in_libc) &&
                   matches_allocator_frame(pattern, allocator.inner_names, false);
    consumed_[0] = 0;
  }

  bool test_frame(std::size_t pattern, std::uint32_t frame) {
    auto& result = results_[(frame * patterns_.size()) + pattern];
    if (!result) result = matches_frame(patterns_[pattern], report_, report_.frames[frame]);
    return *result;
  }

  const std::vector<FramePattern>& patterns_;
  const Report& report_;
  std::vector<std::optional<bool>> results_;
  // Element n is 1 if the patterns so far can account for the first n frames.
  std::vector<std::uint8_t> consumed_;
};

}  // namespace

std::vector<bool> match_stacks(const Report& report, std::span<const Stack* const> stacks,
                               LeakKinds kinds, std::span<Suppression> suppressions) {
  std::vector<bool> is_matched(stacks.size());
  for (Suppression& suppression : suppressions) {
    if (stacks.empty() || (suppression.kinds & kinds).none()) continue;
    Matcher matcher{suppression, report};
    for (std::size_t index = 0; index < stacks.size(); ++index) {
      if ((is_matched[index] && suppression.is_used) || !matcher.matches(*stacks[index])) continue;
      is_matched[index] = true;
      suppression.is_used = true;
    }
  }
  return is_matched;
}

void apply_suppressions(const Report& report, std::span<Leak> leaks,
                        std::span<Suppression> suppressions) {
  if (suppressions.empty()) return;
  std::vector<const Stack*> stacks;
  std::vector<Leak*> owners;
  for (Leak& leak : leaks) {
    stacks.append_range(leak.get_member_stacks());
    owners.resize(stacks.size(), &leak);
  }
  const auto is_matched = match_stacks(report, stacks, LeakKinds{}.set(kDefinite), suppressions);
  for (std::size_t index = 0; index < owners.size(); ++index) {
    if (is_matched[index]) owners[index]->status = LeakStatus::kSuppressed;
  }
}

void list_unused_suppressions(Report& report, std::span<const Suppression> suppressions) {
  for (const Suppression& suppression : suppressions) {
    if (suppression.kinds[kDefinite] && !suppression.is_used &&
        !std::ranges::contains(report.unused_suppressions, suppression.description)) {
      report.unused_suppressions.push_back(suppression.description);
    }
  }
}

}  // namespace gcm::cli

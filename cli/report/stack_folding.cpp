#include "report/stack_folding.hpp"

#include <algorithm>
#include <array>

#include "support/strings.hpp"

namespace gcm::cli {
namespace {

bool starts_with_any(std::string_view text, std::initializer_list<std::string_view> prefixes) {
  return std::ranges::any_of(prefixes, [text](auto prefix) { return text.starts_with(prefix); });
}

// By its mangled name, for code without debug information: std, its abbreviations and __gnu_cxx.
bool is_in_library_namespace(std::string_view symbol) {
  if (!symbol.starts_with("_Z")) return false;
  symbol.remove_prefix(std::min(symbol.find_first_not_of("ZNKLRO", 2), symbol.size()));
  return starts_with_any(symbol, {"St", "Sa", "Sb", "Ss", "Si", "So", "Sd", "9__gnu_cxx"});
}

}  // namespace

bool is_in_runtime_library(const Report& report, const Frame& frame) {
  return starts_with_any(file_name_of(report.module_path(frame)),
                         {"libc.so", "libstdc++.so", "libc++.so", "libgcc_s.so", "ld-linux"});
}

bool is_runtime_code(const Report& report, const Frame& frame) {
  if (is_in_runtime_library(report, frame)) return true;
  if (frame.file.empty()) {
    return frame.symbol == "_start" || frame.symbol == "execute_native_thread_routine" ||
           is_in_library_namespace(frame.symbol);
  }
  return frame.symbol == "_start" || frame.file.contains("/include/c++/") ||
         frame.file.contains("/libstdc++-v3/") ||
         (frame.file.contains("/usr/include/") && frame.file.contains("/bits/"));
}

StackView trim_startup_frames(const Report& report, StackView stack) {
  // The _start of a stripped program has no name, but the frame inside it has.
  auto end = std::ranges::find_if(
      stack, [&](auto index) { return report.frames[index].function == "__libc_start_main"; });
  const auto main = std::ranges::find_last_if(
      stack, [&](auto index) { return report.frames[index].function == "main"; });
  if (!main.empty()) end = main.begin() + 1;
  while (end != stack.begin() && is_runtime_code(report, report.frames[end[-1]])) --end;
  return end == stack.begin() ? stack : StackView{stack.begin(), end};
}

std::uint32_t find_program_frame(const Report& report, StackView stack) {
  stack = trim_startup_frames(report, stack);
  const auto first = std::ranges::find_if_not(
      stack, [&](auto index) { return is_runtime_code(report, report.frames[index]); });
  return first == stack.end() ? stack.front() : *first;
}

std::vector<FoldedFrame> fold_stack(const Report& report, StackView stack) {
  stack = trim_startup_frames(report, stack);
  std::vector<FoldedFrame> folded;
  // After trimming, a stack that ends in the libraries has no other frames.
  const bool has_program_frame =
      !stack.empty() && !is_runtime_code(report, report.frames[stack.back()]);
  for (std::size_t depth = 0; depth < stack.size(); ++depth) {
    FoldedFrame frame{
        .index = stack[depth],
        .depth = depth,
        .is_runtime = has_program_frame && is_runtime_code(report, report.frames[stack[depth]])};
    if (!folded.empty() &&
        (frame.is_runtime ? folded.back().is_runtime : folded.back().index == frame.index)) {
      frame.count += folded.back().count;
      folded.pop_back();
    }
    folded.push_back(frame);
  }
  return folded;
}

}  // namespace gcm::cli

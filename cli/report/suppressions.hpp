// Suppression files in LeakSanitizer's and valgrind's formats, which may be mixed in one file.
#pragma once

#include <array>
#include <bitset>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "report/report.hpp"

namespace gcm::cli {

// Valgrind's. Our reachable blocks include those that it calls possibly lost.
enum LeakKind : std::uint8_t { kDefinite, kIndirect, kPossible, kReachable };
using LeakKinds = std::bitset<4>;
inline constexpr auto kLeakKindNames =
    std::to_array<std::string_view>({"definite", "indirect", "possible", "reachable"});
inline constexpr std::string_view kLeakKindsSyntax =
    "all, none or a list of definite, indirect, possible and reachable";

std::optional<LeakKinds> parse_leak_kinds(std::string_view text);

struct FramePattern {
  enum class Subject : std::uint8_t {
    kAnyFrames,  // "...": none or more.
    kFunction,   // "fun:"
    kModule,     // "obj:"
    kSource,     // "src:"
    kAnyName,    // LeakSanitizer's "leak:": the function, the source file or the module.
  };

  Subject subject = Subject::kAnyFrames;
  std::string glob;  // For fnmatch.
  std::uint32_t line = 0;
};

struct Suppression {
  std::string description;  // "FILE:LINE: NAME"
  // Match the inner end of a stack, starting with the allocation function.
  std::vector<FramePattern> frames;
  LeakKinds kinds = LeakKinds{}.set();
  bool is_used = false;
};

// Skips valgrind's entries for other errors. Throws an Error with the file's name, line and cause.
std::vector<Suppression> parse_suppressions(std::string_view text, std::string_view file_name);

// For each of `stacks`, whether a suppression for one of `kinds` matches it. Sets `is_used`.
std::vector<bool> match_stacks(const Report& report, std::span<const Stack* const> stacks,
                               LeakKinds kinds, std::span<Suppression> suppressions);

// Marks those of `leaks` that match; for a cycle, any member may. What a leak holds is suppressed
// with it. `report` has the frames.
void apply_suppressions(const Report& report, std::span<Leak> leaks,
                        std::span<Suppression> suppressions);

// Adds the entries that could have matched a leak, and did not, to the report.
void list_unused_suppressions(Report& report, std::span<const Suppression> suppressions);

// An entry in valgrind's format for the blocks from `stack`, which is not empty.
std::string format_suppression(const Report& report, const Stack& stack, LeakKind kind,
                               std::string_view name);

// A file in valgrind's format that suppresses the leaks which are still reported.
std::string generate_suppressions(const Report& report);

}  // namespace gcm::cli

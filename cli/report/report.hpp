// A symbolised leak report: plain data that needs neither the process nor its binaries.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "profiler/basic_types.hpp"

namespace gcm::cli {

using leaks::AllocationCount;
using leaks::RootKind;

// Less reachable memory than this is what any program has, and is not worth a remark.
inline constexpr std::uint64_t kNotableBytes = 16 << 20;

struct Process {
  std::uint32_t pid = 0;
  std::vector<std::string> command;

  [[nodiscard]] std::string get_command_line() const;
  bool operator==(const Process&) const = default;
};

struct UnexaminedProcess {
  Process process;
  std::string reason;

  bool operator==(const UnexaminedProcess&) const = default;
};

struct Module {
  std::string path;
  std::string build_id;  // Hexadecimal; empty if the file has none.

  auto operator<=>(const Module&) const = default;
};

// Text that is not known is empty, and an unknown line is 0.
struct Frame {
  std::optional<std::uint32_t> module;  // Index into Report::modules; none for generated code.
  std::uint64_t offset = 0;             // Inside the call instruction, as addr2line takes it.
  std::string function;                 // Demangled.
  std::string symbol;  // As valgrind spells it: mangled, or the bare name if inlined.
  std::string file;
  std::uint32_t line = 0;
  bool inlined = false;   // Into the next frame of the stack.
  std::string allocator;  // In a stack's first frame, the function that it called: "strdup".
  std::string source;     // The text of `line`, for the program's first frame in a stack.

  bool operator==(const Frame&) const = default;
};

// Indices into Report::frames, starting at the caller of the allocator.
using Stack = std::vector<std::uint32_t>;

// The blocks allocated by one stack.
struct Allocations {
  Stack stack;
  AllocationCount count;
  bool in_cycle = false;  // Some of the blocks lead back to the leak that holds them.

  bool operator==(const Allocations&) const = default;
};

enum class LeakStatus : std::uint8_t { kReported, kSuppressed, kInBaseline };

struct Leak {
  Stack stack;
  bool cycle = false;  // Each direct block stands for a ring of blocks that point to each other.
  LeakStatus status = LeakStatus::kReported;
  AllocationCount direct;
  std::vector<Allocations> holds;   // What is lost indirectly through the direct blocks.
  std::uint64_t encoded_count = 0;  // Direct blocks that an encoded pointer may lead to.
  std::string label;  // In a report of another kind than kLeaks, what became of the blocks.

  [[nodiscard]] AllocationCount indirect() const;
  [[nodiscard]] AllocationCount total() const { return direct + indirect(); }
  // `stack`, then the stacks of the other blocks in the cycle.
  [[nodiscard]] std::vector<const Stack*> get_member_stacks() const;
  bool operator==(const Leak&) const = default;
};

struct PathStep {
  Stack stack;
  std::uint64_t blocks = 1;  // More than one where the path runs along a list or down a tree.

  bool operator==(const PathStep&) const = default;
};

struct RetentionPath {
  RootKind root_kind = RootKind::kMapping;
  std::string root;             // For example "cache+0x10 in server".
  std::vector<PathStep> steps;  // From the root down to a typical block.

  bool operator==(const RetentionPath&) const = default;
};

// Blocks that the program can still reach. Only the largest groups have a path.
struct Reachable {
  Stack stack;
  AllocationCount count;
  std::optional<RetentionPath> path;
  // These blocks, and those that every path from a root reaches through one of them.
  std::optional<AllocationCount> retained;
  std::string label;

  [[nodiscard]] AllocationCount get_retained() const { return retained.value_or(count); }
  bool operator==(const Reachable&) const = default;
};

// Suppressed leaks and those in the baseline are not part of `direct` or `indirect`.
struct Totals {
  AllocationCount direct;
  AllocationCount indirect;
  AllocationCount reachable;
  AllocationCount suppressed;
  AllocationCount in_baseline;
};

// What a report's leaks are.
enum class ReportKind : std::uint8_t {
  kLeaks,
  kReclaimed,  // Found unreachable by the collector. All amounts are estimated from samples.
  kHidden,     // Unreachable, and yet freed, read or written later.
  kSites,      // Unreachable, in a process that records only allocation sites.
};

struct Report {
  ReportKind kind = ReportKind::kLeaks;
  std::vector<Process> processes;  // The command first.
  std::vector<UnexaminedProcess> unexamined;
  std::vector<Module> modules;
  std::vector<Frame> frames;
  std::vector<Leak> leaks;
  std::vector<Reachable> reachable;
  std::vector<std::string> warnings;
  std::vector<std::string> unused_suppressions;  // As "FILE:LINE: NAME".

  [[nodiscard]] Totals totals() const;
  [[nodiscard]] bool has_leaks() const { return totals().direct.blocks > 0; }
  // Empty for a frame in no module.
  [[nodiscard]] std::string_view module_path(const Frame& frame) const;
  void sort_largest_first();
  bool operator==(const Report&) const = default;
};

}  // namespace gcm::cli

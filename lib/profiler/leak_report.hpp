// What is lost and what is reachable in one process at one moment, grouped by allocation stack.
#pragma once

#include <optional>
#include <string_view>

#include "base/range.hpp"
#include "heap/metadata_allocator.hpp"
#include "profiler/basic_types.hpp"

namespace gcm::leaks {

// Memory outside the tracked blocks that holds pointers to them.
struct Root {
  RootKind kind = RootKind::kMapping;  // A mapping inside a module is reported as a global.
  Address address = 0;                 // In the program, even if a copy is scanned.
  std::uint32_t thread = 0;            // For a stack or registers.
  std::string_view name;               // The thread's or the mapping's, if it has one. Borrowed.
};

struct IndirectGroup {
  StackId stack{};
  AllocationCount count;
  bool in_cycle = false;  // Some of the blocks lead back to their direct block.
};

struct LostGroup {
  StackId stack{};
  bool cycle = false;
  AllocationCount direct;
  Vector<IndirectGroup> holds;
  std::uint64_t encoded_count = 0;  // Direct blocks that an encoded pointer may lead to.
  std::string_view label;           // Static text for the group's heading.
};

struct PathStep {
  StackId stack{};
  std::uint64_t blocks = 0;
};

struct RetentionPath {
  Root root;               // Its address is that of the pointer itself, and its name is empty.
  Vector<PathStep> steps;  // From the root down.
  Vector<char> root_name;
};

struct ReachableGroup {
  StackId stack{};
  AllocationCount count;
  std::optional<RetentionPath> path;
  AllocationCount retained;  // These blocks and those that they dominate; zero if not computed.
  std::string_view label;
};

struct LeakReport {
  Vector<LostGroup> lost;
  Vector<ReachableGroup> reachable;
};

}  // namespace gcm::leaks

// A snapshot as read from the format in profiler/snapshot_format.hpp.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "base/allocation_function.hpp"
#include "report/report.hpp"

namespace gcm::cli {

// Every stack id and module index in it is valid.
struct Snapshot {
  struct Location {
    std::optional<std::uint32_t> module;
    std::uint64_t address = 0;
  };
  struct Stack {
    std::uint64_t origin = 0;
    AllocationFunction function{};
    std::vector<Location> returns;
  };
  struct LoadedModule {
    Module file;
    std::uint64_t bias = 0;
  };
  struct Held {
    leaks::StackId stack{};
    AllocationCount count;
    bool in_cycle = false;
  };
  struct Lost {
    leaks::StackId stack{};
    bool cycle = false;
    AllocationCount direct;
    std::vector<Held> holds;
    std::uint64_t encoded_count = 0;
    std::string label;
  };
  struct Step {
    leaks::StackId stack{};
    std::uint64_t blocks = 0;
  };
  struct Path {
    RootKind kind{};
    Location slot;
    std::uint64_t thread = 0;
    std::string name;
    std::vector<Step> steps;
  };
  struct Reachable {
    leaks::StackId stack{};
    AllocationCount count;
    std::optional<Path> path;
    AllocationCount retained;
    std::string label;
  };
  // See leaks::SanitizerState.
  struct Sanitizer {
    std::string suppressions;
    std::string options;
    std::string working_directory;
    bool is_turned_off = false;
  };

  Process process;
  std::string root_directory;  // /proc/PID/root while the process runs, and otherwise empty.
  Sanitizer sanitizer;
  std::vector<Lost> lost;
  std::vector<Reachable> reachable;
  std::unordered_map<leaks::StackId, Stack> stacks;
  std::vector<LoadedModule> modules;
};

// Throws an Error with `source`, the offset and the cause.
Snapshot parse_snapshot(std::string_view bytes, std::string_view source);

}  // namespace gcm::cli

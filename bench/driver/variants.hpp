// The ways to run a workload: an allocator, with or without free.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "driver/process.hpp"

namespace bench {

inline constexpr std::string_view kGlibc = "glibc";
inline constexpr std::string_view kMimalloc = "mimalloc";
inline constexpr std::string_view kJemalloc = "jemalloc";
inline constexpr std::string_view kGcmalloc = "gcmalloc";
inline constexpr std::string_view kGcmallocNoFree = "gcmalloc-nofree";
inline constexpr std::string_view kGcmallocStopped = "gcmalloc-stopped";
inline constexpr std::string_view kBoehm = "boehm";

struct Variant {
  std::string_view name;
  bool frees;
  Command launcher;  // Lacks only the workload program's arguments.
};

std::vector<std::string> variant_names();

// Throws if a library would not really be preloaded: the loader only warns, and runs on glibc.
std::vector<Variant> select_variants(const std::vector<std::string>& names,
                                     const std::string& gcmalloc_library);

}  // namespace bench

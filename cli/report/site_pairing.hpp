// Recognises the same allocation site in two reports, across ASLR, edits and compiler flags.
#pragma once

#include <vector>

#include "report/report.hpp"

namespace gcm::cli {

// The stacks of one report that are to be paired.
struct StackList {
  const Report& report;
  // For each entry, its stack; for a cycle, followed by those of its other members.
  std::vector<std::vector<const Stack*>> entries;
  std::vector<bool> is_cycle;  // For each entry.

  void add(std::vector<const Stack*> stacks, bool cycle = false) {
    entries.push_back(std::move(stacks));
    is_cycle.push_back(cycle);
  }
};

// A site's entries in each report, as indices into StackList::entries.
struct SitePair {
  std::vector<std::size_t> before;  // Empty for a new site.
  std::vector<std::size_t> after;
};

enum class Recursion : std::uint8_t { kDistinguish, kFold };

// Every site that is in `after`.
std::vector<SitePair> pair_sites(const StackList& before, const StackList& after,
                                 Recursion recursion);

}  // namespace gcm::cli

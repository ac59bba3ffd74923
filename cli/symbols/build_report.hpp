#pragma once

#include <span>

#include "report/report.hpp"
#include "symbols/frame_table.hpp"
#include "symbols/sanitizer_suppressions.hpp"
#include "symbols/snapshot.hpp"

namespace gcm::cli {

// Makes reports from snapshots, and keeps the symbols that it has read for the next one.
class ReportBuilder {
 public:
  // Symbolises the snapshots of a process tree, applies each process's LeakSanitizer suppressions
  // and merges the results. Blocks from before a fork are in several snapshots; each of their
  // stacks counts once, from the process that has most. Without `needs_reachable_stacks`, those are
  // empty.
  Report build(std::span<const Snapshot> snapshots, bool needs_reachable_stacks = true);

 private:
  Report symbols_;  // Only its modules, frames and warnings.
  FrameTable frames_{symbols_};
  SanitizerSuppressions sanitizer_suppressions_;
};

inline Report build_report(std::span<const Snapshot> snapshots) {
  return ReportBuilder{}.build(snapshots);
}

}  // namespace gcm::cli

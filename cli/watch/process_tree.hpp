#pragma once

#include <functional>
#include <string>
#include <vector>

#include "launch/environment.hpp"
#include "watch/process_tracker.hpp"

namespace gcm::cli {

struct EndedTree {
  pid_t command = 0;
  int status = 0;                         // The command's, as a shell gives it.
  int signal = 0;                         // The signal that ended the command, if one did.
  std::vector<TrackedProcess> processes;  // The command first.
};

// Runs the command under gcmalloc, and collects what it and its descendants report until the last
// has ended. Signals that are sent to us go to the command and, once that has ended, to the
// processes that it left behind.
// `has_leaks` judges the snapshot of a process that asks for a verdict while it runs.
EndedTree run_process_tree(std::vector<std::string> command, std::vector<Setting> settings,
                           const std::function<bool(const Snapshot&)>& has_leaks);

}  // namespace gcm::cli

#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "watch/message.hpp"

namespace gcm::cli {

// One program in one process: exec starts another of these.
struct TrackedProcess {
  Process process;
  std::uint64_t program_id = 0;  // See leaks::ProcessEvent. 0 until the library has loaded.
  bool is_forked = false;
  bool is_replaced = false;       // It has ended through exec.
  std::optional<Message> report;  // The latest.
  std::string failure;            // Why it has not been examined; empty if it has.

  // Consumes `report`. Sets `failure` if that is malformed.
  std::optional<Snapshot> take_snapshot();
};

// Follows the events of a process tree, to tell which of its programs have not reported.
class ProcessTracker {
 public:
  void expect_command(Process command);
  void add_message(Message message);
  // The command first.
  std::vector<TrackedProcess> finish() &&;

 private:
  void add_event(pid_t sender, std::string_view body);
  TrackedProcess& add_process(Process process, std::string_view failure);
  TrackedProcess* find_current(pid_t sender);

  std::vector<TrackedProcess> processes_;
  // By process id: the indices of its programs in processes_, the current one last.
  std::map<pid_t, std::vector<std::size_t>> programs_;
  std::set<std::size_t> failed_execs_;  // Indices in processes_.
  // These two have ids from the processes' own PID namespaces.
  std::set<pid_t> loaded_processes_;
  std::vector<Process> spawned_processes_;
};

}  // namespace gcm::cli

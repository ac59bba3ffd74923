#include "watch/process_tracker.hpp"

#include <cstring>

#include "profiler/process_event.hpp"
#include "support/strings.hpp"

namespace gcm::cli {
namespace {

constexpr std::string_view kNotLoaded =
    "it did not load gcmalloc: its environment was cleared, it is static or setuid, or it failed "
    "to start";
constexpr std::string_view kNotReported =
    "it ended without a report, as after SIGKILL or a seccomp filter";

}  // namespace

std::optional<Snapshot> TrackedProcess::take_snapshot() {
  if (!report) return std::nullopt;
  try {
    return std::exchange(report, std::nullopt)->get_snapshot();
  } catch (const Error& error) {
    failure = error.what();
    return std::nullopt;
  }
}

TrackedProcess& ProcessTracker::add_process(Process process, std::string_view failure) {
  programs_[static_cast<pid_t>(process.pid)].push_back(processes_.size());
  TrackedProcess& added = processes_.emplace_back(std::move(process));
  added.failure = failure;
  return added;
}

TrackedProcess* ProcessTracker::find_current(pid_t sender) {
  const std::vector<std::size_t>& indices = programs_[sender];
  return indices.empty() ? nullptr : &processes_[indices.back()];
}

void ProcessTracker::expect_command(Process command) {
  add_process(std::move(command), kNotLoaded);
}

void ProcessTracker::add_message(Message message) {
  if (message.type == MessageType::kInterimLeaks) return;
  if (message.type == MessageType::kProcessEvent) {
    add_event(message.sender, message.body);
    return;
  }
  TrackedProcess* current = find_current(message.sender);
  if (current == nullptr) {
    current = &add_process({.pid = static_cast<std::uint32_t>(message.sender), .command = {}},
                           kNotReported);
  }
  if (message.type != MessageType::kFailure) {
    current->report = std::move(message);
    current->failure.clear();
  } else if (!current->failure.empty()) {
    current->failure = std::move(message.body);
  }
}

// A program that is linked with libgcmalloc.a has two copies of the library, and both send events.
void ProcessTracker::add_event(pid_t sender, std::string_view body) {
  using enum leaks::ProcessEvent::Kind;
  leaks::ProcessEvent event{};
  if (body.size() < sizeof event) return;
  std::memcpy(&event, body.data(), sizeof event);
  body.remove_prefix(sizeof event);
  if (body.ends_with('\0')) body.remove_suffix(1);
  Process process{.pid = static_cast<std::uint32_t>(sender), .command = {}};
  for (const auto argument : split(body, '\0')) process.command.emplace_back(argument);

  TrackedProcess* current = find_current(sender);
  const bool is_expected = current != nullptr && current->failure == kNotLoaded;
  switch (event.kind) {
    case kLoaded:
    case kForked:
      if (event.kind == kLoaded) loaded_processes_.insert(event.process);
      if (current != nullptr && current->failure == kNotReported && current->process == process)
        break;
      if (!is_expected || event.kind == kForked) current = &add_process(process, kNotReported);
      current->process = std::move(process);
      current->failure = kNotReported;
      current->program_id = event.program_id;
      current->is_forked = event.kind == kForked;
      break;
    case kExecStarted:
      if (is_expected) break;
      if (current != nullptr && event.process != 0) current->is_replaced = true;
      add_process(std::move(process), kNotLoaded);
      break;
    case kExecFailed:
      if (!is_expected) break;
      failed_execs_.insert(programs_[sender].back());
      programs_[sender].pop_back();
      current = find_current(sender);
      if (current != nullptr && std::exchange(current->is_replaced, false)) {
        current->failure = kNotReported;
      }
      break;
    case kSpawned:
      spawned_processes_.emplace_back(event.process, std::move(process.command));
      break;
    case kShellNotPreloaded:
      process.command.insert(process.command.begin(), {"sh", "-c"});
      processes_.emplace_back(std::move(process)).failure =
          "this child of the process did not load gcmalloc: the environment was cleared";
      break;
  }
}

std::vector<TrackedProcess> ProcessTracker::finish() && {
  for (Process& process : spawned_processes_) {
    if (!loaded_processes_.contains(static_cast<pid_t>(process.pid))) {
      add_process(std::move(process), kNotLoaded);
    }
  }
  std::vector<TrackedProcess> result;
  for (std::size_t index = 0; index < processes_.size(); ++index) {
    if (!failed_execs_.contains(index)) result.push_back(std::move(processes_[index]));
  }
  return result;
}

}  // namespace gcm::cli

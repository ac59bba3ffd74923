#pragma once

#include <atomic>
#include <string_view>

#include "heap/metadata_allocator.hpp"
#include "profiler/process_event.hpp"
#include "profiler/report_connection.hpp"

namespace gcm::leaks {

// The identity of a process, and its events for the gcmalloc command that started it. The const
// functions are safe in a signal handler and in a vfork child.
class ProcessReporter {
 public:
  // `report_to` is 0 if no command is waiting.
  explicit ProcessReporter(std::uint32_t report_to);

  // Call once libc is initialised.
  void start();
  void start_in_child();

  // Whether a command expects a report from this process when it ends. A vfork child has none.
  [[nodiscard]] bool is_report_due() const;
  // No report follows the one that has been sent.
  void finish() { is_finished_ = true; }
  [[nodiscard]] bool is_finished() const { return is_finished_; }

  void send_exec_started(std::string_view path) const;
  void send_exec_failed() const;
  void send_spawned(pid_t child, std::string_view path) const;
  // For system and popen, whose child we do not see.
  void check_shell_environment(std::string_view shell_command) const;

  [[nodiscard]] ServerAddress get_server() const { return {.socket_number = report_to_}; }
  [[nodiscard]] uid_t get_initial_user() const { return initial_user_; }
  // As in /proc/self/cmdline.
  [[nodiscard]] std::string_view get_command() const { return std::string_view{command_}; }

 private:
  void send_event(ProcessEvent::Kind kind, pid_t process, std::string_view text) const;

  const std::uint32_t report_to_;
  const uid_t initial_user_;
  const std::uint64_t program_id_;
  pid_t process_;
  std::atomic<bool> is_finished_ = false;
  Vector<char> command_;
};

}  // namespace gcm::leaks

// Arguments that several subcommands share. Only this directory includes CLI11.
#pragma once

#include <CLI/CLI.hpp>

#include "launch/environment.hpp"
#include "render/publish.hpp"

namespace gcm::cli {

// The state of one run of the command. CLI11 writes the flags into it.
struct Invocation {
  std::vector<std::string> separator_and_command;  // From "--" on, which CLI11 does not parse.
  std::vector<Setting> settings;
  ReportFlags report_flags;
  pid_t process = 0;
  ExitStatus status = ExitStatus::kSuccess;
};

// Adds a flag for each option whose name starts with `prefix`.
void add_option_flags(CLI::App& app, std::vector<Setting>& settings, std::string_view prefix = "");
void add_terminal_flags(CLI::App& app, TerminalFlags& flags);
void add_report_flags(CLI::App& app, ReportFlags& flags);
void add_process_argument(CLI::App& app, pid_t& process);
void add_report_argument(CLI::App& app, const char* name, std::filesystem::path& path,
                         const char* help);

// The command starts after "--", or else at the first argument that is not a flag.
std::vector<std::string> get_command(const CLI::App& app, const Invocation& invocation);

}  // namespace gcm::cli

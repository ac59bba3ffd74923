#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "render/loss_records.hpp"
#include "support/error.hpp"

namespace gcm::cli {

// Valgrind's flags of the same names, with its defaults.
struct MemcheckFlags {
  MemcheckStyle style;
  std::vector<std::filesystem::path> suppressions;
  int error_exitcode = 0;
  bool trace_children = false;
  bool child_silent_after_fork = false;
  bool run_libc_freeres = true;
  std::string log_file;
  int log_fd = 2;
  bool xml = false;
  std::string xml_file;
  int xml_fd = -1;
};

// Runs the command and reports each of its processes as valgrind would. If a signal ends the
// command, that signal ends this process too.
ExitStatus run_memcheck(std::vector<std::string> command, MemcheckFlags flags);

}  // namespace gcm::cli

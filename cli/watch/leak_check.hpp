#pragma once

#include "launch/environment.hpp"
#include "render/publish.hpp"

namespace gcm::cli {

// Runs the command with `watch` set to `mode`, and prints one report for its whole process tree to
// standard error. Returns kLeaks if the report fails, else the command's status if that is not 0,
// and else kBadInput if a process was not examined.
ExitStatus watch_command(std::vector<std::string> command, std::string_view mode,
                         std::vector<Setting> settings, const ReportFlags& flags);

}  // namespace gcm::cli

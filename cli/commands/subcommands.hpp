// Each function adds one subcommand, and is defined in the file of that name.
#pragma once

#include "commands/flags.hpp"

namespace gcm::cli {

void add_run(CLI::App& parent, Invocation& invocation);
void add_leaks(CLI::App& parent, Invocation& invocation);
void add_memcheck(CLI::App& parent, Invocation& invocation);
void add_check(CLI::App& parent, Invocation& invocation);
void add_report(CLI::App& parent, Invocation& invocation);
void add_stats(CLI::App& parent, Invocation& invocation);
void add_render(CLI::App& parent, Invocation& invocation);
void add_diff(CLI::App& parent, Invocation& invocation);

}  // namespace gcm::cli

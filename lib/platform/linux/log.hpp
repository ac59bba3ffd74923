#pragma once

#include <string_view>

namespace gcm::os {

// Directs log_error() to the file that `path_pattern` names, which must stay valid, or if that
// is empty or cannot be opened, to the file that standard error is now.
void configure_log(std::string_view path_pattern);

// Writes "gcmalloc: " and the message as one line. It never blocks, allocates or raises a signal.
// The line is dropped if the program has replaced standard error, which may now be a data file.
[[gnu::format(printf, 1, 2)]] void log_error(const char* format, ...);

// Writes the line to the current standard error and to the log file, then aborts.
[[noreturn, gnu::cold, gnu::format(printf, 1, 2)]] void fatal(const char* format, ...);

}  // namespace gcm::os

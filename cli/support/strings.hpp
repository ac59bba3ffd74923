#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace gcm::cli {

// Keeps empty pieces, but empty text has none.
std::vector<std::string_view> split(std::string_view text, char separator);

std::string_view trim(std::string_view text);

std::string_view file_name_of(std::string_view path);

// "libz.so" for "/usr/lib/libz.so.1.2".
std::string_view unversioned_name_of(std::string_view path);

std::string hexadecimal(std::string_view bytes);

// The variable's value, or nothing if it is unset.
std::string_view environment_value(const char* name);

// Escapes control characters and invalid UTF-8, so that a name cannot act on a terminal.
std::string printable(std::string_view text);

}  // namespace gcm::cli

// A report as JSON, version 1. gcmalloc(1) describes the format.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "report/report.hpp"

namespace gcm::cli {

// Bytes in names that are not UTF-8 become U+FFFD.
std::string to_json(const Report& report);

// `text` as it reads back from a saved report.
std::string to_valid_utf8(std::string_view text);

// Throws an Error with the file's name, the JSON path and the cause.
Report parse_report(std::string_view text, std::string_view file_name);
Report load_report(const std::filesystem::path& path);

}  // namespace gcm::cli

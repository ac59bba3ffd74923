#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>

namespace gcm::cli {

// Replaces each %p.
std::string expand_process_id(std::string pattern, std::uint32_t process);

// These throw an Error that names the file and the cause.
std::string read_file(const std::filesystem::path& path);
void write_file(const std::filesystem::path& path, std::string_view contents);
// Whether write_file could work, as far as can be told while `pattern` may contain %p.
void check_writable(const std::filesystem::path& pattern);

}  // namespace gcm::cli

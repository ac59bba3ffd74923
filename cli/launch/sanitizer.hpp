#pragma once

#include <filesystem>
#include <optional>
#include <string_view>

namespace gcm::cli {

// The name of the sanitizer with an allocator of its own that `executable` was built with, if any.
std::optional<std::string_view> find_sanitizer(const std::filesystem::path& executable);

}  // namespace gcm::cli

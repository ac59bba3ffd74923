#pragma once

#include <filesystem>
#include <string_view>

namespace gcm::cli {

// Finds a command as a shell does, and throws an Error with a shell's status if there is none.
std::filesystem::path find_command(std::string_view name);

// Throws if the dynamic linker would run this program, or its interpreter, without our library,
// or if it is a sanitizer build.
// Returns the file that will be executed: the last interpreter, if the program is a script.
std::filesystem::path require_preloadable(const std::filesystem::path& program);

}  // namespace gcm::cli

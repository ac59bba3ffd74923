// The two variables that put a command under gcmalloc.
#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <string_view>

#include "runtime/options.hpp"

namespace gcm::cli {

// An option given as a flag.
struct Setting {
  const OptionSpec* spec;
  std::string value;
};

// `name` is in the table of options.
Setting make_setting(std::string_view name, std::string value);

// GCMALLOC_OPTIONS with the flags applied over the inherited value. Lists to `keep` add up, and
// files become absolute, since the program may change directory. Throws on a bad setting.
std::string merge_options(std::string_view inherited, std::span<const Setting> flags);

// LD_PRELOAD with our library first, so that its malloc wins over any other in the list.
std::string merge_preload(std::string_view inherited, const std::filesystem::path& library);

// The library that belongs to the gcmalloc command at this path, installed or in a build tree.
std::filesystem::path find_library(const std::filesystem::path& own_path);
std::filesystem::path find_libgc_adapter(const std::filesystem::path& own_path);

}  // namespace gcm::cli

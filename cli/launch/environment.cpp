#include "launch/environment.hpp"

#include <algorithm>
#include <ranges>
#include <vector>

#include "support/error.hpp"
#include "support/strings.hpp"

namespace gcm::cli {
namespace {

namespace fs = std::filesystem;

std::vector<Setting> parse_settings(std::string_view text) {
  if (const auto parsed = parse_options(text); !parsed) {
    throw Error("{}: {}", kOptionsVariable, parsed.error().message());
  }
  std::vector<Setting> settings;
  for (const std::string_view setting : split(text, ':')) {
    if (setting.empty()) continue;
    const std::string_view key = setting.substr(0, setting.find('='));
    settings.push_back(make_setting(key, std::string{setting.substr(key.size() + 1)}));
  }
  return settings;
}

// A file written at exit is checked now, before a long run is wasted.
std::string get_absolute_output_path(const Setting& setting) {
  const fs::path path = fs::absolute(setting.value);
  const auto make_error = [&](std::string_view cause) {
    return Error("{}={}: {}", setting.spec->name, path.native(), cause);
  };
  if (fs::path{setting.value}.is_relative() && fs::current_path().native().contains("%p")) {
    throw make_error("the %p in this directory's name would be replaced by the process id");
  }
  if (fs::is_directory(path)) throw make_error("it is a directory");
  if (!path.parent_path().native().contains("%p") && !fs::is_directory(path.parent_path())) {
    throw make_error("its directory does not exist");
  }
  return path;
}

std::string encode_setting(const Setting& setting) {
  const bool is_file = setting.spec->value_name == kFileValue && !setting.value.empty();
  const std::string text = std::format("{}={}", setting.spec->name,
                                       is_file ? get_absolute_output_path(setting) : setting.value);
  if (text.contains(':')) {
    throw Error("{}: a value cannot contain ':', which separates the settings in {}", text,
                kOptionsVariable);
  }
  if (const auto parsed = parse_options(text); !parsed) throw Error("{}", parsed.error().message());
  return text;
}

// `build_directory` is relative to the command, and `name` to the installed library directory.
fs::path find_in_library_directory(const fs::path& own_path, const fs::path& build_directory,
                                   const fs::path& name) {
  const fs::path own_directory = own_path.parent_path();
  const fs::path built = own_directory / build_directory / name.filename();
  const fs::path installed =
      own_directory / fs::path{GCMALLOC_LIBDIR}.lexically_relative(GCMALLOC_BINDIR) / name;
  for (const fs::path& candidate : {built.lexically_normal(), installed.lexically_normal()}) {
    if (fs::exists(candidate)) return candidate;
  }
  throw Error("cannot find {}; the command and its library must be installed together",
              installed.lexically_normal().native());
}

}  // namespace

Setting make_setting(std::string_view name, std::string value) {
  return {&*std::ranges::find(option_table(), name, &OptionSpec::name), std::move(value)};
}

std::string merge_options(std::string_view inherited, std::span<const Setting> flags) {
  std::vector<Setting> given = parse_settings(inherited);
  given.append_range(flags);
  std::vector<Setting> merged;
  for (const Setting& setting : given) {
    const auto earlier = std::ranges::find(merged, setting.spec, &Setting::spec);
    if (earlier == merged.end()) {
      merged.push_back(setting);
    } else if (setting.spec->name == "keep" && !earlier->value.empty()) {
      earlier->value += ',' + setting.value;
    } else {
      earlier->value = setting.value;
    }
  }
  std::string text;
  for (const Setting& setting : merged) text += (text.empty() ? "" : ":") + encode_setting(setting);
  return text;
}

std::string merge_preload(std::string_view inherited, const fs::path& library) {
  if (library.native().find_first_of(": ") != std::string::npos) {
    throw Error(
        "cannot preload {}: LD_PRELOAD has no way to quote a space or a colon; move gcmalloc to a "
        "prefix without them",
        library.native());
  }
  std::string list = library;
  for (const std::string_view other : split(inherited, ':')) {
    if (!other.empty() && other != library.native()) list += std::format(":{}", other);
  }
  return list;
}

fs::path find_library(const fs::path& own_path) {
  return find_in_library_directory(own_path, "../interpose", "libgcmalloc.so");
}

fs::path find_libgc_adapter(const fs::path& own_path) {
  return find_in_library_directory(own_path, "../boehm", "gcmalloc/libgc.so.1");
}

}  // namespace gcm::cli

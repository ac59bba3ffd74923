#include "symbols/sanitizer_suppressions.hpp"

#include <filesystem>

#include "support/error.hpp"
#include "support/files.hpp"

namespace gcm::cli {
namespace {

// The last value of `name` in options of the form a=1:b="x y", or empty.
std::string_view find_sanitizer_option(std::string_view options, std::string_view name) {
  constexpr std::string_view kSeparators = " ,:\t\r\n";
  std::string_view result;
  for (std::size_t equals = 0; (equals = options.find('=')) != std::string_view::npos;) {
    const std::string_view before = options.substr(0, equals);
    const std::string_view key = before.substr(before.find_last_of(kSeparators) + 1);
    options.remove_prefix(equals + 1);
    std::string_view terminators = kSeparators;
    if (options.starts_with('"') || options.starts_with('\'')) {
      terminators = options.substr(0, 1);
      options.remove_prefix(1);
    }
    const std::string_view value = options.substr(0, options.find_first_of(terminators));
    options.remove_prefix(value.size());
    if (key == name) result = value;
  }
  return result;
}

// As LeakSanitizer does, looks in the working directory and then beside the executable.
std::filesystem::path locate_suppression_file(const Snapshot& snapshot, std::string_view name) {
  const std::filesystem::path directory = snapshot.sanitizer.working_directory;
  std::error_code error;
  if (!exists(directory / name, error) && !snapshot.process.command.empty()) {
    auto beside = (directory / snapshot.process.command.front()).parent_path() / name;
    if (exists(beside, error)) return beside.lexically_normal();
  }
  return (directory / name).lexically_normal();
}

}  // namespace

void SanitizerSuppressions::apply(const Snapshot& snapshot, Report& report, std::span<Leak> leaks) {
  const auto apply_cached = [&](auto& cache, const std::string& key, const auto& parse) {
    const auto [entry, is_new] = cache.try_emplace(key);
    try {
      if (is_new) entry->second = parse();
    } catch (const Error& error) {
      report.warnings.push_back(std::string{"suppressions not applied: "} + error.what());
    }
    apply_suppressions(report, leaks, entry->second);
  };
  const Snapshot::Sanitizer& sanitizer = snapshot.sanitizer;
  apply_cached(defaults_, sanitizer.suppressions, [&] {
    return parse_suppressions(sanitizer.suppressions, "__lsan_default_suppressions");
  });
  if (const auto name = find_sanitizer_option(sanitizer.options, "suppressions"); !name.empty()) {
    const std::string path = locate_suppression_file(snapshot, name);
    apply_cached(files_, path, [&] { return parse_suppressions(read_file(path), path); });
  }
  if (!sanitizer.is_turned_off) return;
  for (Leak& leak : leaks) leak.status = LeakStatus::kSuppressed;
}

void SanitizerSuppressions::list_unused(Report& report) const {
  for (const auto& [path, suppressions] : files_) list_unused_suppressions(report, suppressions);
}

}  // namespace gcm::cli

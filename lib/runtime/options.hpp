// The settings in GCMALLOC_OPTIONS. They are read before any constructor has run, so nothing here
// allocates, throws or needs libstdc++.so.
#pragma once

#include <array>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <expected>
#include <span>
#include <string_view>

#include "profiler/watch_mode.hpp"

namespace gcm {

inline constexpr const char* kOptionsVariable = "GCMALLOC_OPTIONS";
inline constexpr unsigned kMaxWorkers = 64;

// The views point into the parsed text and are not null-terminated.
struct Options {
  unsigned growth = 75;  // Percent of the live size.
  std::chrono::microseconds pause = std::chrono::milliseconds{1};
  unsigned workers = 0;  // 0: from the CPUs available.
  bool concurrent = true;
  bool generational = true;
  std::size_t reserve = std::size_t{8} << 20;
  std::size_t stress = 0;  // 0: off.
  bool verify = false;
  std::size_t limit = 0;  // 0: from the cgroup.
  bool ignore_free = false;
  std::string_view keep;
  bool keep_builtin = true;
  std::string_view stats;
  std::string_view trace;
  WatchMode watch = WatchMode::kNone;
  bool listen = true;
  std::string_view log;
  std::uint32_t report_to = 0;  // 0: nowhere.
  bool libc_freeres = false;

  [[nodiscard]] bool records_every_block() const {
    return watch == WatchMode::kLeaks || watch == WatchMode::kCheck;
  }
  [[nodiscard]] bool allows_fast_path() const {
    return stress == 0 && !ignore_free && !records_every_block();
  }

  // Whether blocks allocated by the library at this path are never to be reclaimed.
  [[nodiscard]] bool keeps(std::string_view library_path) const;

  bool operator==(const Options&) const = default;
};

class OptionError {
 public:
  OptionError(std::string_view setting, std::string_view cause);

  // For example: "growth=lots": expected a whole percentage from 1 to 10000
  [[nodiscard]] const char* message() const { return message_.data(); }

 private:
  std::array<char, 320> message_{};
};

// One row of the table that feeds the parser, the command's flags and the check of the man page.
struct OptionSpec {
  std::string_view name;
  std::string_view value_name;
  std::string_view default_value;  // Empty if the option is unset by default.
  std::string_view help;
  // Stores the value, or says what is wrong with it.
  std::expected<void, std::string_view> (*assign)(Options&, std::string_view value);
};

// The value_name of options that name a file.
inline constexpr std::string_view kFileValue = "FILE";

std::span<const OptionSpec> option_table();

// Parses "key=value:key=value". A later setting replaces an earlier one, but a second `keep` is an
// error, since forgetting the first list would reclaim blocks that are in use.
std::expected<Options, OptionError> parse_options(std::string_view text);

}  // namespace gcm

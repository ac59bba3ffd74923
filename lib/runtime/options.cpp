#include "runtime/options.hpp"

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <initializer_list>

namespace gcm {
namespace {

// A value, or what is wrong with its text.
template <typename T>
using Parsed = std::expected<T, std::string_view>;

constexpr std::string_view kBuiltinKeep = "libfontconfig";

// Removes and returns the text before the first separator.
constexpr std::string_view take_until(std::string_view& text, char separator) {
  const auto* end = std::ranges::find(text, separator);
  const std::string_view taken{text.begin(), end};
  text = {end == text.end() ? end : end + 1, text.end()};
  return taken;
}

struct Unit {
  std::string_view suffix;
  std::uint64_t scale;
};

struct Quantity {
  std::initializer_list<Unit> units;
  std::uint64_t min;
  std::uint64_t max;
  std::string_view expectation;
};

constexpr Parsed<std::uint64_t> parse_quantity(std::string_view text, const Quantity& quantity) {
  std::uint64_t count = 0;
  const auto [digits_end, error] = std::from_chars(text.begin(), text.end(), count);
  const auto* unit =
      std::ranges::find(quantity.units, std::string_view{digits_end, text.end()}, &Unit::suffix);
  if (error == std::errc::invalid_argument || unit == quantity.units.end()) {
    return std::unexpected(quantity.expectation);
  }
  if (error != std::errc{} || __builtin_mul_overflow(count, unit->scale, &count)) {
    return std::unexpected("the number is too large");
  }
  if (count < quantity.min || count > quantity.max) return std::unexpected(quantity.expectation);
  return count;
}

constexpr Parsed<std::uint64_t> parse_percentage(std::string_view text) {
  return parse_quantity(text, {.units = {{"", 1}, {"%", 1}},
                               .min = 1,
                               .max = 10'000,
                               .expectation = "expected a whole percentage from 1 to 10000"});
}

constexpr Parsed<std::uint64_t> parse_workers(std::string_view text) {
  static_assert(kMaxWorkers == 64, "the message and the help name this limit");
  return parse_quantity(text, {.units = {{"", 1}},
                               .min = 0,
                               .max = kMaxWorkers,
                               .expectation = "expected a whole number from 0 to 64"});
}

constexpr Parsed<std::uint64_t> parse_microseconds(std::string_view text) {
  return parse_quantity(
      text, {.units = {{"us", 1}, {"ms", 1'000}, {"s", 1'000'000}},
             .min = 1,
             .max = 3'600'000'000,
             .expectation = "expected a whole number followed by us, ms or s, from 1us to 3600s"});
}

constexpr Parsed<std::uint64_t> parse_size(std::string_view text) {
  constexpr std::uint64_t k = 1 << 10, m = 1 << 20, g = 1 << 30;
  return parse_quantity(
      text, {.units = {{"", 1}, {"K", k}, {"k", k}, {"M", m}, {"m", m}, {"G", g}, {"g", g}},
             .min = 0,
             .max = SIZE_MAX,
             .expectation = "expected a whole number of bytes, or one followed by K, M or G"});
}

constexpr Parsed<bool> parse_switch(std::string_view text) {
  if (text != "0" && text != "1") return std::unexpected("expected 0 or 1");
  return text == "1";
}

constexpr Parsed<bool> parse_ignore_free(std::string_view text) {
  if (text != "ignore" && text != "honour") return std::unexpected("expected ignore or honour");
  return text == "ignore";
}

constexpr Parsed<WatchMode> parse_watch(std::string_view text) {
  constexpr auto kNames = std::to_array<std::string_view>({"none", "leaks", "sample", "check"});
  const auto* name = std::ranges::find(kNames, text);
  if (name == kNames.end()) return std::unexpected("expected none, leaks, sample or check");
  return static_cast<WatchMode>(name - kNames.begin());
}

constexpr Parsed<std::uint64_t> parse_socket_number(std::string_view text) {
  return parse_quantity(text, {.units = {{"", 1}},
                               .min = 0,
                               .max = UINT32_MAX,
                               .expectation = "expected the number that gcmalloc chose"});
}

constexpr Parsed<std::string_view> parse_libraries(std::string_view text) {
  if (text.starts_with(',') || text.ends_with(',') || text.contains(",,") || text.contains('/') ||
      text.contains(' ')) {
    return std::unexpected("expected file names separated by commas, such as libfoo,libbar.so.2");
  }
  return text;
}

constexpr Parsed<std::string_view> parse_file(std::string_view text) { return text; }

template <auto Field, auto Parse>
constexpr Parsed<void> assign(Options& options, std::string_view text) {
  using Value = std::remove_reference_t<decltype(options.*Field)>;
  return Parse(text).transform([&](auto value) { options.*Field = static_cast<Value>(value); });
}

constexpr auto kTable = std::to_array<OptionSpec>({
    {"growth", "PERCENT", "75", "Collect when the heap has grown by this share of its live size",
     assign<&Options::growth, parse_percentage>},
    {"pause", "TIME", "1ms", "Goal for a pause, in us, ms or s",
     assign<&Options::pause, parse_microseconds>},
    {"workers", "COUNT", "0", "Marker threads, at most 64; 0 chooses from the CPUs available",
     assign<&Options::workers, parse_workers>},
    {"concurrent", "0|1", "1", "Mark while the program runs; 0 stops it for every cycle",
     assign<&Options::concurrent, parse_switch>},
    {"generational", "0|1", "1", "Allow minor cycles, which trace only what has changed",
     assign<&Options::generational, parse_switch>},
    {"reserve", "SIZE", "8M", "Bytes that a site has to lose before its blocks are reclaimed",
     assign<&Options::reserve, parse_size>},
    {"stress", "SIZE", "0", "Collect every SIZE bytes allocated, with no quarantine; 0 is off",
     assign<&Options::stress, parse_size>},
    {"verify", "0|1", "0", "Check the heap in each cycle and abort on a broken invariant",
     assign<&Options::verify, parse_switch>},
    {"limit", "SIZE", "0", "Soft limit on the heap; 0 takes it from the cgroup",
     assign<&Options::limit, parse_size>},
    {"free", "honour|ignore", "honour", "With ignore, only the collector reclaims blocks",
     assign<&Options::ignore_free, parse_ignore_free>},
    {"keep", "LIBRARY,...", "", "Never reclaim what these libraries allocate",
     assign<&Options::keep, parse_libraries>},
    {"keep_builtin", "0|1", "1", "Also keep the libraries known to hide pointers: libfontconfig",
     assign<&Options::keep_builtin, parse_switch>},
    {"stats", kFileValue, "", "Write statistics as JSON at exit; %p is the process id",
     assign<&Options::stats, parse_file>},
    {"trace", kFileValue, "", "Write a Perfetto timeline of the cycles; %p is the process id",
     assign<&Options::trace, parse_file>},
    {"log", kFileValue, "", "Append warnings here, not to standard error; %p is the process id",
     assign<&Options::log, parse_file>},
    {"watch", "none|leaks|sample|check", "none", "Record allocation stacks for gcmalloc report",
     assign<&Options::watch, parse_watch>},
    {"listen", "0|1", "1", "Reply to gcmalloc stats and gcmalloc report",
     assign<&Options::listen, parse_switch>},
    {"report_to", "NUMBER", "0", "Set by gcmalloc: where each process reports as it ends",
     assign<&Options::report_to, parse_socket_number>},
    {"libc_freeres", "0|1", "0", "Free the C and C++ libraries' own blocks before the exit report",
     assign<&Options::libc_freeres, parse_switch>},
});

static_assert(std::ranges::all_of(kTable,
                                  [](const OptionSpec& spec) {
                                    Options options;
                                    return spec.assign(options, spec.default_value) &&
                                           options == Options{};
                                  }),
              "the table's defaults must be those of Options");

Parsed<void> apply(Options& options, std::string_view setting) {
  if (!setting.contains('=')) {
    return std::unexpected("expected key=value (':' separates settings and cannot be in a value)");
  }
  const std::string_view key = take_until(setting, '=');
  const auto* spec = std::ranges::find(kTable, key, &OptionSpec::name);
  if (spec == kTable.end()) return std::unexpected("unknown key; gcmalloc(1) lists them");
  if (key == "keep" && !options.keep.empty()) {
    return std::unexpected("keep is set twice; name all libraries in one list");
  }
  return spec->assign(options, setting);
}

bool names_library(std::string_view list, std::string_view file_name) {
  while (!list.empty()) {
    if (file_name.starts_with(take_until(list, ','))) return true;
  }
  return false;
}

}  // namespace

bool Options::keeps(std::string_view library_path) const {
  library_path.remove_prefix(library_path.rfind('/') + 1);
  return names_library(keep, library_path) ||
         (keep_builtin && names_library(kBuiltinKeep, library_path));
}

OptionError::OptionError(std::string_view setting, std::string_view cause) {
  constexpr std::size_t kLongestQuote = 200;  // Leaves room for the cause.
  const std::string_view quote{setting.begin(), std::min(setting.size(), kLongestQuote)};
  const std::string_view closing = quote.size() < setting.size() ? "...\": " : "\": ";
  char* end = message_.data();
  for (const std::string_view part : {std::string_view{"\""}, quote, closing, cause}) {
    end = std::copy_n(part.begin(), std::min(std::ssize(part), &message_.back() - end), end);
  }
}

std::span<const OptionSpec> option_table() { return kTable; }

std::expected<Options, OptionError> parse_options(std::string_view text) {
  Options options;
  while (!text.empty()) {
    const std::string_view setting = take_until(text, ':');
    if (setting.empty()) continue;  // As in "$GCMALLOC_OPTIONS:verify=1" with the variable unset.
    if (const auto applied = apply(options, setting); !applied) {
      return std::unexpected(OptionError{setting, applied.error()});
    }
  }
  return options;
}

}  // namespace gcm

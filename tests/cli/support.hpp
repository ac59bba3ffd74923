// What the tests of the command share: scratch files, child processes and made-up reports.
#pragma once

#include <gmock/gmock.h>

#include <filesystem>
#include <string>
#include <vector>

#include "report/report.hpp"
#include "support/error.hpp"

namespace gcm::cli {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

// Meson passes the paths of the programs under test in the environment.
std::filesystem::path built(const char* variable);

struct Outcome {
  int status = -1;  // The exit status, or the negated number of the fatal signal.
  std::string out;
  std::string err;
};

// A directory that lasts for one test.
class Scratch {
 public:
  Scratch();
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch();

  std::filesystem::path operator/(const std::filesystem::path& name) const { return root_ / name; }
  void write(const std::filesystem::path& name, std::string_view contents) const;
  void write_script(const std::filesystem::path& name, std::string_view contents) const;
  // Runs a shell command in this directory, with none of our variables inherited.
  [[nodiscard]] Outcome shell(std::string_view command) const;

 private:
  std::filesystem::path root_;
};

// The message of the Error that `action` throws.
std::string error_from(const auto& action) {
  try {
    action();
  } catch (const Error& error) {
    return error.what();
  }
  return "no error";
}

// Adds frames in the report's first module, /opt/app. Each is "function", "function:line", or
// "+offset" for a stripped one.
Stack add_stack(Report& report, const std::vector<std::string>& frames);
Leak& add_leak(Report& report, const std::vector<std::string>& frames, std::uint64_t bytes = 8);

// Uses every field: a leak that holds a string, a cycle, and a cache with a retention path.
Report sample_report();

}  // namespace gcm::cli

#include "launch/launch.hpp"

#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <print>

#include "launch/executable.hpp"
#include "support/error.hpp"
#include "support/strings.hpp"

namespace gcm::cli {
namespace {

// "python", "python3", "python3.13t" and so on, also behind a symbolic link.
bool is_python(const std::filesystem::path& program) {
  constexpr std::string_view kPrefix = "python";
  const std::string name = std::filesystem::canonical(program).filename();
  return name.starts_with(kPrefix) &&
         name.find_first_not_of("0123456789.dt", kPrefix.size()) == std::string::npos;
}

void warn_of_python_allocator() {
  if (!environment_value("PYTHONMALLOC").empty()) return;
  std::println(
      stderr,
      "gcmalloc: Python keeps objects of up to 512 bytes in its own allocator, which hides "
      "a missing Py_DECREF; set PYTHONMALLOC=malloc to cover them");
}

}  // namespace

PreloadedCommand::PreloadedCommand(std::vector<std::string> command, std::span<const Setting> flags)
    : command_(std::move(command)),
      options_(merge_options(environment_value(kOptionsVariable), flags)),
      program_(find_command(command_.front())) {
  const std::filesystem::path executable = require_preloadable(program_);
  if (is_python(program_) || is_python(executable)) warn_of_python_allocator();
  preload_ = merge_preload(environment_value("LD_PRELOAD"),
                           find_library(std::filesystem::read_symlink("/proc/self/exe")));
}

void PreloadedCommand::exec() const {
  setenv("LD_PRELOAD", preload_.c_str(), 1);
  if (!options_.empty()) setenv(kOptionsVariable, options_.c_str(), 1);

  std::vector<std::string> command = command_;
  std::vector<char*> argv(command.size() + 1);
  for (std::size_t i = 0; i < command.size(); ++i) argv[i] = command[i].data();
  execvp(program_.c_str(), argv.data());  // Unlike execv, gives a script with no #! to the shell.
  throw Error(errno == ENOENT ? ExitStatus::kNotFound : ExitStatus::kCannotRun, "cannot run {}: {}",
              program_.native(), std::strerror(errno));
}

void preload_libgc_adapter() {
  const auto adapter = find_libgc_adapter(std::filesystem::read_symlink("/proc/self/exe"));
  setenv("LD_PRELOAD", merge_preload(environment_value("LD_PRELOAD"), adapter).c_str(), 1);
}

}  // namespace gcm::cli

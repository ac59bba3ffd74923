#include "support.hpp"

#include <sys/wait.h>

#include <cstdlib>

#include "support/files.hpp"
#include "support/strings.hpp"

namespace gcm::cli {

namespace fs = std::filesystem;

fs::path built(const char* variable) {
  const std::string_view path = environment_value(variable);
  if (path.empty()) throw Error("{} is not set; run this through meson test", variable);
  return path;
}

Scratch::Scratch() {
  std::string name = fs::temp_directory_path() / "gcmalloc-test-XXXXXX";
  if (mkdtemp(name.data()) == nullptr) throw Error("cannot create {}", name);
  root_ = fs::canonical(name);
}

Scratch::~Scratch() {
  std::error_code ignored;
  fs::remove_all(root_, ignored);
}

void Scratch::write(const fs::path& name, std::string_view contents) const {
  fs::create_directories((root_ / name).parent_path());
  write_file(root_ / name, contents);
}

void Scratch::write_script(const fs::path& name, std::string_view contents) const {
  write(name, contents);
  fs::permissions(root_ / name, fs::perms::owner_all);
}

Outcome Scratch::shell(std::string_view command) const {
  const std::string script = std::format(
      "cd '{}'; unset LD_PRELOAD GCMALLOC_OPTIONS LSAN_OPTIONS DEBUGINFOD_URLS; ulimit -c 0; exec "
      ">.out 2>.err </dev/null; {}",
      root_.native(), command);
  const int status = std::system(script.c_str());  // NOLINT(bugprone-command-processor)
  return {.status = WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status),
          .out = read_file(root_ / ".out"),
          .err = read_file(root_ / ".err")};
}

Stack add_stack(Report& report, const std::vector<std::string>& frames) {
  if (report.modules.empty()) report.modules.emplace_back("/opt/app", "aa11");
  Stack stack;
  for (const std::string& description : frames) {
    stack.push_back(report.frames.size());
    Frame& frame = report.frames.emplace_back(0);
    if (description.starts_with('+')) {
      frame.offset = std::stoul(description, nullptr, 0);
      continue;
    }
    const auto parts = split(description, ':');
    frame.function = frame.symbol = parts[0];
    if (parts.size() == 2) {
      frame.file = "src/app.c";
      frame.line = std::stoul(std::string{parts[1]});
    }
  }
  return stack;
}

Leak& add_leak(Report& report, const std::vector<std::string>& frames, std::uint64_t bytes) {
  Leak& leak = report.leaks.emplace_back(add_stack(report, frames));
  leak.direct = {.bytes = bytes, .blocks = 1};
  return leak;
}

Report sample_report() {
  Report report;
  report.processes.push_back({.pid = 42, .command = {"app", "--serve"}});
  report.warnings.emplace_back("no symbols for /opt/plugin.so: the file is gone");
  Leak& leak = add_leak(report, {"new_node:10", "parse:20", "main:30", "_start"}, 2400);
  report.frames[leak.stack[0]].inlined = true;
  leak.holds.push_back({add_stack(report, {"copy_name:5", "parse:21", "main:30", "_start"}),
                        {.bytes = 5200, .blocks = 100}});
  add_leak(report, {"+0x1234", "main:31", "_start"}, 64).cycle = true;
  const Stack cache = add_stack(report, {"remember:40", "main:32", "_start"});
  report.reachable.push_back({cache,
                              {.bytes = 9000, .blocks = 90},
                              {{RootKind::kGlobal, "cache in app", {{cache, 45}}}},
                              {},
                              {}});
  return report;
}

}  // namespace gcm::cli

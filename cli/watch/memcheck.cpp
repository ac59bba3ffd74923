#include "watch/memcheck.hpp"

#include <fcntl.h>
#include <sys/resource.h>

#include <csignal>
#include <map>

#include "render/publish.hpp"
#include "support/descriptor.hpp"
#include "support/files.hpp"
#include "support/strings.hpp"
#include "symbols/build_report.hpp"
#include "watch/process_tree.hpp"

namespace gcm::cli {
namespace {

// Replaces valgrind's %p, %q{VARIABLE} and %%.
std::string expand_log_path(std::string_view pattern, std::string_view process) {
  std::string path;
  for (std::string_view rest = pattern; !rest.empty();) {
    std::size_t length = rest.starts_with('%') ? 2 : 1;
    if (rest.starts_with("%p")) {
      path += process;
    } else if (rest.starts_with("%q{") && rest.contains('}')) {
      length = rest.find('}') + 1;
      const std::string name{rest.substr(3, length - 4)};
      if (std::getenv(name.c_str()) == nullptr) throw Error("{}: {} is not set", pattern, name);
      path += environment_value(name.c_str());
    } else if (length == 1 || rest.starts_with("%%")) {
      path += rest.front();
    } else {
      throw Error("{}: expected p, q{{VARIABLE}} or % after %", pattern);
    }
    rest.remove_prefix(length);
  }
  return path;
}

// A file name pattern, or else a descriptor.
struct LogTarget {
  void check() const {
    if (pattern.empty()) {
      checked(fcntl(descriptor, F_GETFD), std::format("write to descriptor {}", descriptor));
    } else {
      check_writable(expand_log_path(pattern, "%p"));
    }
  }

  // Calls `render` once for the reports of each file.
  void write(std::span<const LossReport> reports,
             const std::function<std::string(std::span<const LossReport* const>)>& render) const {
    std::map<std::string, std::vector<const LossReport*>> files;
    for (const LossReport& report : reports) {
      files[expand_log_path(pattern, std::to_string(report.process.pid))].push_back(&report);
    }
    for (const auto& [path, contents] : files) {
      if (!path.empty()) {
        write_file(path, render(contents));
        continue;
      }
      const std::unique_ptr<std::FILE, int (*)(std::FILE*)> stream{fdopen(dup(descriptor), "w"),
                                                                   std::fclose};
      checked(stream ? 0 : -1, std::format("write to descriptor {}", descriptor));
      print(render(contents), stream.get());
    }
  }

  std::string pattern;
  int descriptor;
};

// Valgrind does not examine a program that calls exec, nor by default the one that replaces it.
std::vector<TrackedProcess> select_processes(EndedTree& tree, const MemcheckFlags& flags) {
  const std::uint64_t command_program = tree.processes.front().program_id;
  if (TrackedProcess& command = tree.processes.front();
      command.is_replaced && !flags.trace_children) {
    command.is_replaced = false;
    command.report.reset();
    command.failure = "it called exec; --trace-children=yes examines the new program";
  }
  std::vector<TrackedProcess> selected;
  for (TrackedProcess& tracked : tree.processes) {
    if (tracked.is_replaced || (tracked.is_forked && flags.child_silent_after_fork)) continue;
    if (flags.trace_children || tracked.program_id == command_program) {
      selected.push_back(std::move(tracked));
    }
  }
  // Children end first, and tools read the last summary in a log as the command's.
  std::ranges::stable_partition(selected, [&](const TrackedProcess& tracked) {
    return std::cmp_not_equal(tracked.process.pid, tree.command);
  });
  return selected;
}

void terminate_by_signal(int signal) {
  const rlimit no_core{};
  setrlimit(RLIMIT_CORE, &no_core);
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

}  // namespace

ExitStatus run_memcheck(std::vector<std::string> command, MemcheckFlags flags) {
  const LogTarget log{flags.log_file, flags.log_fd};
  const LogTarget xml_log{flags.xml_file, flags.xml_fd};
  log.check();
  if (flags.xml) {
    if (flags.xml_file.empty() && flags.xml_fd < 0)
      throw Error("--xml=yes needs --xml-file or --xml-fd");
    xml_log.check();
    flags.style.leak_check = LeakCheckLevel::kFull;
  }
  std::vector<Suppression> suppressions = load_suppressions(flags.suppressions);

  ReportBuilder builder;
  EndedTree tree =
      run_process_tree(std::move(command),
                       {make_setting("watch", "leaks"),
                        make_setting("libc_freeres", flags.run_libc_freeres ? "1" : "0")},
                       [&](const Snapshot& snapshot) {
                         Report interim = builder.build({&snapshot, 1}, false);
                         apply_suppressions(interim, interim.leaks, suppressions);
                         return interim.has_leaks();
                       });

  const bool needs_reachable_stacks =
      !suppressions.empty() ||
      (flags.style.show_leak_kinds | flags.style.errors_for_leak_kinds)[kReachable];
  std::vector<LossReport> reports;
  for (TrackedProcess& tracked : select_processes(tree, flags)) {
    LossReport& report = reports.emplace_back(tracked.process);
    if (const auto snapshot = tracked.take_snapshot()) {
      report = create_loss_report(builder.build({&*snapshot, 1}, needs_reachable_stacks),
                                  suppressions, flags.style);
    }
    if (tracked.failure.empty()) continue;
    report.is_examined = false;
    report.notes.push_back("Error: " + describe_unexamined({tracked.process, tracked.failure}));
  }
  if (tree.signal != 0) {
    reports.back().notes.push_back(
        std::format("Process terminating with default action of signal {} (SIG{})", tree.signal,
                    sigabbrev_np(tree.signal) != nullptr ? sigabbrev_np(tree.signal) : "RT"));
  }
  for (const Suppression& suppression : suppressions) {
    if (suppression.is_used || !flags.style.show_error_list) continue;
    reports.back().notes.push_back("unused_suppression: " + suppression.description);
  }

  log.write(reports, [&](std::span<const LossReport* const> selected) {
    std::string text;
    for (const LossReport* report : selected) {
      if (!flags.xml || !report->is_examined) text += render_memcheck_text(*report, flags.style);
    }
    return text;
  });
  if (flags.xml) xml_log.write(reports, render_memcheck_xml);

  const auto has_errors = [](const LossReport& report) { return report.error_count != 0; };
  if (flags.error_exitcode != 0 && tree.signal == 0 && std::ranges::any_of(reports, has_errors)) {
    return static_cast<ExitStatus>(flags.error_exitcode);
  }
  if (tree.signal != 0) terminate_by_signal(tree.signal);
  const bool is_complete = std::ranges::all_of(reports, &LossReport::is_examined);
  return tree.status == 0 && !is_complete ? ExitStatus::kBadInput
                                          : static_cast<ExitStatus>(tree.status);
}

}  // namespace gcm::cli

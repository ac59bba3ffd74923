#include "watch/leak_check.hpp"

#include "support/strings.hpp"
#include "symbols/build_report.hpp"
#include "watch/process_tree.hpp"

namespace gcm::cli {

ExitStatus watch_command(std::vector<std::string> command, std::string_view mode,
                         std::vector<Setting> settings, const ReportFlags& flags) {
  check_files(flags);
  settings.push_back(make_setting("watch", std::string{mode}));
  ReportBuilder builder;
  EndedTree tree =
      run_process_tree(std::move(command), std::move(settings), [&](const Snapshot& snapshot) {
        Report interim = builder.build({&snapshot, 1}, false);
        apply_filters(interim, flags);
        return interim.has_leaks();
      });

  std::vector<Snapshot> snapshots;
  std::vector<UnexaminedProcess> unexamined;
  ReportKind kind{};
  for (TrackedProcess& tracked : tree.processes) {
    if (tracked.report) kind = tracked.report->get_report_kind();
    if (auto snapshot = tracked.take_snapshot()) snapshots.push_back(std::move(*snapshot));
    if (!tracked.failure.empty()) unexamined.emplace_back(tracked.process, tracked.failure);
  }

  ExitStatus verdict = ExitStatus::kBadInput;
  if (snapshots.empty()) {
    // No file is written: an empty report could be mistaken for a clean one.
    for (const UnexaminedProcess& process : unexamined) {
      print("gcmalloc: error: " + printable(describe_unexamined(process)) + '\n', stderr);
    }
  } else {
    Report report = builder.build(snapshots, flags.needs_reachable_stacks());
    report.kind = kind;
    report.unexamined = std::move(unexamined);
    verdict = publish(std::move(report), flags, stderr, mode != "sample");
  }
  return verdict == ExitStatus::kLeaks || tree.status == 0 ? verdict
                                                           : static_cast<ExitStatus>(tree.status);
}

}  // namespace gcm::cli

// What an operator can learn from programs/collected.c: at exit, on request and from the log.

#include <csignal>
#include <nlohmann/json.hpp>

#include "report/json.hpp"
#include "support.hpp"
#include "support/files.hpp"

namespace gcm::cli {
namespace {

using testing::ContainsRegex;

class Operations : public testing::Test {
 protected:
  static constexpr int kLeaksStatus = std::to_underlying(ExitStatus::kLeaks);

  Outcome run_steps(std::string_view flags, std::string_view steps) {
    return scratch_.shell(std::format("exec $GCMALLOC run {} -- $COLLECTED {}", flags, steps));
  }

  // Returns the contents of out.json.
  nlohmann::json run_for_json(std::string_view flags, std::string_view steps, int status = 0) {
    const Outcome outcome = run_steps(flags, steps);
    EXPECT_EQ(outcome.status, status) << outcome.err;
    return nlohmann::json::parse(read_file(scratch_ / "out.json"));
  }

  // Runs `commands` once the process $pid, which runs `server`, has created the file `ready`.
  Outcome run_beside(std::string_view server, std::string_view commands) {
    const Outcome outcome = scratch_.shell(std::format(
        "rm -f ready; {} & pid=$!; until [ -e ready ]; do kill -0 $pid || exit 99; sleep 0.02; "
        "done; {}; status=$?; kill $pid; wait $pid; echo $? >server-status; exit $status",
        server, commands));
    EXPECT_EQ(read_file(scratch_ / "server-status"), "143\n") << outcome.err;
    return outcome;
  }

  Outcome run_beside_steps(std::string_view steps, std::string_view commands) {
    return run_beside(std::format("$GCMALLOC run -- $COLLECTED {}", steps), commands);
  }

  // Whether the report has a group with this label whose innermost frame is in `function`.
  static bool has_site(const Report& report, const auto& groups, std::string_view function,
                       std::string_view label) {
    return std::ranges::any_of(groups, [&](const auto& group) {
      return group.label == label && !group.stack.empty() &&
             report.frames[group.stack.front()].function == function;
    });
  }

  Scratch scratch_;
};

TEST_F(Operations, StatisticsCountCyclesAndReclaimedBytes) {
  const auto statistics = run_for_json("--stats=out.json", "hide leak");
  EXPECT_GT(statistics["cycles"]["full"], 0);
  EXPECT_GE(statistics["pauses"]["count"], statistics["cycles"]["full"]);
  EXPECT_GT(statistics["bytes"]["reclaimed"], 64 << 20);
  EXPECT_GT(statistics["bytes"]["spared"], 0);
  EXPECT_TRUE(statistics["why_not_reclaiming"].is_null());
}

TEST_F(Operations, StatisticsSayWhyMarkingWasNotConcurrent) {
  const auto statistics = run_for_json("--stats=out.json --concurrent=0", "leak");
  EXPECT_EQ(statistics["concurrent"], false);
  EXPECT_EQ(statistics["why_not_concurrent"], "concurrent=0");
}

TEST_F(Operations, StatisticsSayWhenAnotherMallocIsInUse) {
  const auto get_statistics = [this](std::string_view program) {
    return scratch_.shell(std::format("$GCMALLOC run --stats=s -- {}; cat s", program)).out;
  };
  EXPECT_THAT(get_statistics("$OWN_MALLOC"), HasSubstr("defines its own malloc"));
  EXPECT_THAT(get_statistics("$WRAPPED_MALLOC"), HasSubstr(R"("why_not_reclaiming": null)"));
}

TEST_F(Operations, IdleProcessIsNotWokenAndShrinks) {
  EXPECT_LT(run_for_json("--stats=out.json", "grow leak shrink idle")["bytes"]["heap"], 32 << 20);
}

TEST_F(Operations, FatalSignalWritesStatisticsAndTimeline) {
  EXPECT_GT(run_for_json("--stats=out.json", "leak terminate", -SIGTERM)["bytes"]["reclaimed"], 0);
  const auto events = run_for_json("--trace=out.json", "leak abort", -SIGABRT)["traceEvents"];
  EXPECT_TRUE(std::ranges::any_of(events, [](const nlohmann::json& event) {
    return event["name"] == "pause" && event["ph"] == "X" && event["dur"] > 0;
  }));
}

TEST_F(Operations, BadOptionStopsTheProgramBeforeMain) {
  const Outcome outcome =
      scratch_.shell("$GCMALLOC run -- env GCMALLOC_OPTIONS=growth=lots echo reached");
  EXPECT_EQ(outcome.status, 2);
  EXPECT_EQ(outcome.out, "");
  EXPECT_THAT(outcome.err, HasSubstr("growth=lots"));
}

TEST_F(Operations, ProcessWithoutOptionsSendsStatistics) {
  const Outcome outcome = run_beside_steps("leak serve",
                                           "$GCMALLOC stats --json $pid; $GCMALLOC stats "
                                           "--prometheus $pid; $GCMALLOC stats --check $pid");
  EXPECT_EQ(outcome.status, 0);
  EXPECT_THAT(outcome.out, AllOf(HasSubstr(R"({"cycles":{"full":)"), HasSubstr("reclaimed MiB"),
                                 ContainsRegex("\ngcmalloc_reclaimed_bytes_total [1-9][0-9]+\n"),
                                 HasSubstr("\ngcmalloc_reclaiming 1\n")));
}

TEST_F(Operations, ProcessWithoutOptionsReportsBySite) {
  const std::string command = "$GCMALLOC report --json report.json $pid";
  EXPECT_EQ(run_beside_steps("hide grow leak serve", command).status, kLeaksStatus);
  Report report = load_report(scratch_ / "report.json");
  EXPECT_EQ(report.kind, ReportKind::kSites);
  EXPECT_TRUE(has_site(report, report.leaks, "leak_buffers", "reclaimed") ||
              has_site(report, report.leaks, "leak_buffers", "quarantined"));
  EXPECT_TRUE(has_site(report, report.leaks, "hide_blocks", "quarantined"));
  EXPECT_TRUE(has_site(report, report.reachable, "grow_cache", "estimated"));

  run_beside_steps("hide leak free-hidden leak serve-in-thread", command);
  report = load_report(scratch_ / "report.json");
  EXPECT_TRUE(has_site(report, report.leaks, "leak_buffers", "reclaimed"));
  EXPECT_TRUE(has_site(report, report.leaks, "hide_blocks", "exempt"));
}

TEST_F(Operations, ReportBeforeTheFirstCycleIsNoVerdict) {
  const Outcome outcome = run_beside_steps("hide serve", "$GCMALLOC report $pid");
  EXPECT_EQ(outcome.status, 2);
  EXPECT_THAT(outcome.out, AllOf(HasSubstr("hide_blocks"), HasSubstr("was not examined"),
                                 Not(HasSubstr("no leaks"))));
}

TEST_F(Operations, WatchedProcessReportsAndContinues) {
  const Outcome outcome =
      run_beside("$GCMALLOC run --watch=leaks -- $COLLECTED hide serve",
                 "$GCMALLOC report $pid; $GCMALLOC report $pid --json report.json");
  EXPECT_EQ(outcome.status, kLeaksStatus) << outcome.err;
  EXPECT_GT(load_report(scratch_ / "report.json").totals().direct.blocks, 60);
}

TEST_F(Operations, ProcessInOtherNamespacesReportsWithSymbols) {
  const std::string unshare = "unshare --user --map-root-user --net --mount";
  if (scratch_.shell(unshare + " true").status != 0) GTEST_SKIP() << "no user namespaces";
  const Outcome outcome = run_beside(
      unshare +
          " sh -c 'mkdir private && mount -t tmpfs none private && cp $COLLECTED private/server && "
          "exec $GCMALLOC run -- private/server leak serve'",
      "$GCMALLOC report $pid");
  EXPECT_THAT(outcome.out, HasSubstr("leak_buffers")) << outcome.err;
}

TEST_F(Operations, RenamedLibraryIsRecognised) {
  const Outcome outcome = run_beside(
      "cp $($GCMALLOC run -- printenv LD_PRELOAD) gc.so; LD_PRELOAD=$PWD/gc.so $COLLECTED serve",
      "$GCMALLOC stats $pid");
  EXPECT_EQ(outcome.status, 0) << outcome.err;
}

TEST_F(Operations, ProcessThatCannotReplyIsNotSignalled) {
  const std::string command = "$GCMALLOC stats $pid";
  EXPECT_THAT(run_beside("$COLLECTED serve-in-thread", command).err,
              HasSubstr("does not run under gcmalloc"));
  EXPECT_THAT(run_beside_steps("forbid-sockets serve", command).err, HasSubstr("seccomp filter"));
}

TEST_F(Operations, AnotherUserMayNotAsk) {
  if (geteuid() != 0) GTEST_SKIP() << "only root can become another user";
  const Outcome outcome = run_beside_steps(
      "serve",
      "cp $GCMALLOC .; chmod a+rx . gcmalloc; setpriv --reuid 65534 ./gcmalloc stats $pid");
  EXPECT_EQ(outcome.status, 2);
  EXPECT_THAT(outcome.err, HasSubstr("only that user or root may ask"));
}

TEST_F(Operations, AbortedCyclesFailTheCheckAndAreLoggedOnce) {
  const Outcome outcome =
      run_beside_steps("prevent-cycles leak leak serve", "$GCMALLOC stats --check $pid 2>&1");
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.out, HasSubstr("is not reclaiming: suspend timeout"));
  constexpr std::string_view kWarning = "cannot be collected: suspend timeout";
  EXPECT_THAT(outcome.err, HasSubstr(std::string{kWarning}));
  EXPECT_EQ(outcome.err.find(kWarning), outcome.err.rfind(kWarning));
}

TEST_F(Operations, WarningGoesToTheLogFileAndNeverToAReplacedStandardError) {
  EXPECT_THAT(run_steps("--limit=16M", "grow").err, HasSubstr("passed its limit of 16 MiB"));
  EXPECT_EQ(run_steps("--limit=16M", "replace-stderr grow").err, "");
  EXPECT_EQ(read_file(scratch_ / "data"), "");
  EXPECT_EQ(run_steps("--limit=16M --log=warnings", "grow").err, "");
  EXPECT_THAT(read_file(scratch_ / "warnings"), HasSubstr("passed its limit"));
}

TEST_F(Operations, WarningToAClosedPipeRaisesNoSignal) {
  const Outcome outcome = scratch_.shell(
      "mkfifo pipe; exec 3<>pipe 4>pipe 3<&-; $GCMALLOC run --limit=16M -- $COLLECTED grow 2>&4");
  EXPECT_EQ(outcome.status, 0);
}

TEST_F(Operations, SavedReportsOutliveAKilledProcess) {
  const Outcome outcome = scratch_.shell(
      "mkdir saved; $GCMALLOC run --sample --save-every 0.1 --save-at 32M --save-to saved -- "
      "sh -c 'echo $$ >pid; exec $COLLECTED grow serve' & "
      "until [ $(ls saved | grep -c 'json$') = 3 ]; do kill -0 $! || exit; sleep 0.05; done; "
      "kill -KILL $(cat pid); wait $!; $GCMALLOC render saved/gcmalloc-$(cat pid)-heap.json");
  EXPECT_THAT(outcome.out, HasSubstr("grow_cache")) << outcome.err;
}

TEST_F(Operations, StartingPythonMentionsItsAllocator) {
  std::filesystem::copy("/bin/sh", scratch_ / "python3.13");
  scratch_.write_script("tool", "#!./python3.13\n");
  for (const std::string command : {"./python3.13 -c :", "./tool"}) {
    EXPECT_THAT(scratch_.shell("PYTHONMALLOC= $GCMALLOC run -- " + command).err,
                HasSubstr("PYTHONMALLOC=malloc"));
    EXPECT_EQ(scratch_.shell("PYTHONMALLOC=malloc $GCMALLOC run -- " + command).err, "");
  }
}

}  // namespace
}  // namespace gcm::cli

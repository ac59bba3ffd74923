// Runs `gcmalloc check` and `gcmalloc run --sample` on programs/hider.c and programs/leaker.cpp.

#include "report/json.hpp"
#include "support.hpp"

namespace gcm::cli {
namespace {

class Check : public testing::Test {
 protected:
  static constexpr int kLeaksStatus = std::to_underlying(ExitStatus::kLeaks);

  Outcome run_gcmalloc(std::string_view subcommand, std::string_view command) {
    return scratch_.shell(
        std::format("$GCMALLOC {} --json report.json -- {}", subcommand, command));
  }

  Report load_saved_report() { return load_report(scratch_ / "report.json"); }

  Scratch scratch_;
};

TEST_F(Check, NamesTheModuleThatHidesPointers) {
  const Outcome outcome = run_gcmalloc("check", "$HIDER write");
  EXPECT_EQ(outcome.status, kLeaksStatus);
  EXPECT_THAT(outcome.err,
              AllOf(HasSubstr("allocate_row"), HasSubstr("(written)"), HasSubstr("keep=hider\n")));
  EXPECT_EQ(load_saved_report().kind, ReportKind::kHidden);
  EXPECT_EQ(run_gcmalloc("check --keep=hider", "$HIDER write").status, 0);
}

TEST_F(Check, FindsASmallXorLinkedList) {
  const Outcome outcome = run_gcmalloc("check", "$LEAKER hide");
  EXPECT_EQ(outcome.status, kLeaksStatus);
  EXPECT_THAT(outcome.err, HasSubstr("walk_xor_list"));
}

TEST_F(Check, FindsBlocksThatAreOnlyRead) {
  for (const std::string use : {"read", "read-some", "system-call"}) {
    const Outcome outcome = run_gcmalloc("check", "$HIDER " + use);
    EXPECT_EQ(outcome.status, kLeaksStatus) << use;
    EXPECT_THAT(outcome.err, AllOf(HasSubstr("allocate_row"), HasSubstr("(read"))) << use;
  }
}

TEST_F(Check, KeepsTheContentsOfHiddenBlocks) {
  const Outcome outcome = run_gcmalloc("check", "sh -c '$HIDER realloc; echo $?'");
  EXPECT_EQ(outcome.out, "0\n");
  EXPECT_THAT(outcome.err, HasSubstr("(freed)"));
}

TEST_F(Check, ApprovesAndNamesEncodingsThatCyclesDecode) {
  const Outcome outcome = run_gcmalloc("check", "$HIDER shifted");
  EXPECT_EQ(outcome.status, 0);
  EXPECT_THAT(outcome.err, AllOf(HasSubstr("(shifted right)"), HasSubstr("allocate_row")));
}

TEST_F(Check, ApprovesLeaksAndThreads) {
  for (const char* command : {"$HIDER leak", "$LEAKER lose hold threads"}) {
    const Outcome outcome = run_gcmalloc("check", command);
    EXPECT_EQ(outcome.status, 0) << outcome.err;
  }
}

using Sample = Check;

TEST_F(Sample, EstimatesWhatWasReclaimed) {
  const Outcome outcome = run_gcmalloc("run --sample", "$LEAKER lose-much");
  EXPECT_EQ(outcome.status, 0);
  EXPECT_THAT(outcome.err, Not(HasSubstr("cannot help")));
  const Report report = load_saved_report();
  ASSERT_EQ(report.leaks.size(), 2);
  for (const Leak& leak : report.leaks) {
    EXPECT_TRUE(std::ranges::any_of(leak.stack, [&](auto frame) {
      return report.frames[frame].function.contains("new_node");
    }));
    EXPECT_NEAR(leak.direct.blocks, 2'000'000, 200'000);
  }
}

TEST_F(Sample, SaysWhenCollectionCannotHelp) {
  EXPECT_THAT(run_gcmalloc("run --sample", "$LEAKER hold-much").err,
              HasSubstr("collection cannot help"));
}

}  // namespace
}  // namespace gcm::cli

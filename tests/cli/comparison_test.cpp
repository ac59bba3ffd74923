#include "report/comparison.hpp"

#include "support.hpp"

namespace gcm::cli {
namespace {

using Stacks = std::vector<std::vector<std::string>>;

Report create_report(const Stacks& stacks, const char* build_id) {
  Report report;
  for (const auto& stack : stacks) add_leak(report, stack);
  report.modules[0].build_id = build_id;
  return report;
}

// The indices of the new leaks.
std::vector<int> find_new_leaks(const Report& baseline, Report report) {
  apply_baseline(report, baseline);
  std::vector<int> indices;
  for (int i = 0; i < std::ssize(report.leaks); ++i) {
    if (report.leaks[i].status == LeakStatus::kReported) indices.push_back(i);
  }
  return indices;
}

TEST(Baseline, IgnoresAmountsButNotCallers) {
  Report report = create_report({{"f:1", "main:2"}, {"f:1", "g:9", "main:3"}}, "aa");
  report.leaks[0].direct.bytes *= 1000;
  EXPECT_THAT(find_new_leaks(create_report({{"f:1", "main:2"}}, "aa"), report), ElementsAre(1));
}

TEST(Baseline, SurvivesARebuildThatMovesLinesAndOffsets) {
  const Report baseline = create_report({{"f.isra.0:1", "main:2"}, {"+0x10", "g(int)"}}, "aa");
  Report report = create_report({{"f:11", "main:12"}, {"+0x90", "g(int) [clone .cold]"}}, "bb");
  report.modules[0].path = "/elsewhere/app";
  EXPECT_THAT(find_new_leaks(baseline, report), ElementsAre());
}

TEST(Baseline, NoticesASecondLeakInTheSameFunction) {
  const Report baseline = create_report({{"f:5", "main:9"}}, "aa");
  EXPECT_THAT(find_new_leaks(baseline, create_report({{"f:4", "main:9"}, {"f:5", "main:9"}}, "bb")),
              ElementsAre(0));
  EXPECT_EQ(find_new_leaks(baseline, create_report({{"f:6", "main:19"}, {"f:7", "main:19"}}, "bb"))
                .size(),
            1U);
}

TEST(Baseline, SurvivesTailCallsInliningAndChangedTypes) {
  const Report baseline = create_report(
      {{"make:3", "main:12"}, {"put(int):5", "main:13"}, {"g:7", "wrap:8", "main:14"}}, "aa");
  const Stacks optimised{{"main:12"}, {"put(long, char):6", "main:23"}, {"g:17", "main:24"}};
  EXPECT_THAT(find_new_leaks(baseline, create_report(optimised, "bb")), ElementsAre());
  EXPECT_THAT(find_new_leaks(create_report(optimised, "bb"), baseline), ElementsAre());
}

TEST(Baseline, AFixedLeakDoesNotExcuseOneInAnotherFunction) {
  const Report baseline = create_report({{"make:3", "main:12"}}, "aa");
  EXPECT_THAT(find_new_leaks(baseline, create_report({{"main:20"}, {"load:3", "main:12"}}, "bb")),
              ElementsAre(0, 1));
}

TEST(Baseline, IgnoresTheDepthOfARecursion) {
  EXPECT_THAT(find_new_leaks(create_report({{"walk:2", "walk:3", "main:9"}}, "aa"),
                             create_report({{"walk:2", "visit:7", "walk:4", "main:9"}}, "aa")),
              ElementsAre());
}

TEST(Baseline, AnyMemberStandsForACycleButOnlyOnce) {
  Report baseline = create_report({{"link:1", "main:9"}}, "aa");
  baseline.leaks[0].cycle = true;
  baseline.leaks[0].holds.push_back({add_stack(baseline, {"link:2", "main:9"}), {}, true});
  Report report = create_report({{"link:2", "main:9"}, {"link:3", "main:9"}}, "bb");
  report.leaks[0].cycle = report.leaks[1].cycle = true;
  EXPECT_THAT(find_new_leaks(baseline, report), ElementsAre(1));
}

TEST(Baseline, TellsStrippedFramesOfTheSameBuildApart) {
  EXPECT_THAT(find_new_leaks(create_report({{"+0x10"}, {"+0x20"}}, "aa"),
                             create_report({{"+0x10"}, {"+0x30"}}, "aa")),
              ElementsAre(1));
}

TEST(Baseline, DoesNotDependOnLibcsDebugFile) {
  Report with = create_report({{"inner:1", "strdup:2", "main:9"}}, "aa");
  Report without = create_report({{"+0x10", "main:9"}}, "aa");
  with.frames[0].module = with.frames[1].module = without.frames[0].module = 1;
  with.modules.push_back(without.modules.emplace_back("/lib/libc.so.6", "cc"));
  EXPECT_THAT(find_new_leaks(with, without), ElementsAre());
}

TEST(Diff, RanksByGrowthAndDropsWhatDidNotGrow) {
  const Report before = sample_report();
  Report after = before;
  after.leaks[0].direct.bytes -= 1;
  after.leaks[0].holds[0].count.bytes += 50;
  after.reachable[0].count += {.bytes = 1000, .blocks = 10};
  add_leak(after, {"fresh:1"}, 70);

  const auto ranking = find_growth(before, after);
  ASSERT_EQ(ranking.size(), 3U);
  EXPECT_EQ(ranking[0].get_rank(), 1000U);
  EXPECT_EQ(ranking[0].path, &*after.reachable[0].path);
  EXPECT_EQ(ranking[1].stack, &after.leaks[2].stack);
  EXPECT_EQ(ranking[2].stack, &after.leaks[0].holds[0].stack);
}

TEST(Diff, RanksAContainerByWhatItRetains) {
  Report before = sample_report();
  before.reachable[0].retained = before.reachable[0].count;
  Report after = before;
  after.reachable[0].retained->bytes += 500;
  add_leak(after, {"fresh:1"}, 70);
  const auto ranking = find_growth(before, after);
  ASSERT_EQ(ranking.size(), 2U);
  EXPECT_EQ(ranking[0].get_retained_growth(), 500U);
  EXPECT_EQ(ranking[0].get_own_growth(), 0U);
  before.reachable[0].retained.reset();
  EXPECT_EQ(find_growth(before, after).size(), 1U);
}

TEST(Diff, BlocksThatBecomeLostAreNoGrowth) {
  const Report before = sample_report();
  Report after = before;
  after.reachable[0].count.bytes -= 100;
  add_leak(after, {"remember:40", "main:32", "_start"}, 100);
  EXPECT_TRUE(find_growth(before, after).empty());
}

}  // namespace
}  // namespace gcm::cli

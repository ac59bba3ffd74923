#include "render/text.hpp"

#include "report/json.hpp"
#include "support.hpp"
#include "support/files.hpp"

namespace gcm::cli {
namespace {

TEST(Text, ReadsLikeACompilers) {
  EXPECT_EQ(
      render_text(sample_report(), {}),
      R"(src/app.c:10: error: 2,400 bytes in 1 block directly lost, holding 5,200 bytes in 100 blocks
    #0  new_node at src/app.c:10 (inlined)
    #1  parse at src/app.c:20
    #2  main at src/app.c:30
src/app.c:5: note: 5,200 bytes in 100 blocks indirectly lost
    #0  copy_name at src/app.c:5
    #1  parse at src/app.c:21
    #2  main at src/app.c:30

app+0x1234: error: 64 bytes in 1 block directly lost in a cycle
    #0  app+0x1234
    #1  main at src/app.c:31

src/app.c:40: note: 9,000 bytes in 90 blocks still reachable
    #0  remember at src/app.c:40
    #1  main at src/app.c:32
  held by the global cache in app
    -> a chain of 45 blocks from
         remember at src/app.c:40
         main at src/app.c:32

gcmalloc: warning: no symbols for /opt/plugin.so: the file is gone
gcmalloc: summary: 9,000 bytes in 90 blocks still reachable
gcmalloc: summary: 5,200 bytes in 100 blocks indirectly lost
gcmalloc: summary: 2,464 bytes in 2 blocks directly lost
)");
}

TEST(Text, BlamesTheCallerOfLibc) {
  Report report;
  add_leak(report, {"strdup:1", "load:77"});
  report.frames[0].module = report.modules.size();
  report.modules.emplace_back("/lib/libc.so.6");
  EXPECT_THAT(render_text(report, {}), testing::StartsWith("src/app.c:77: error:"));
}

TEST(Text, FoldsTheInsidesOfTheLibrariesAndWhatCallsAStrippedMain) {
  Report report;
  add_leak(report, {"grow", "read", "fgets", "+0x10", "+0x99", "__libc_start_main", "+0x20"});
  for (const int frame : {0, 1, 2, 4, 5}) report.frames[frame].module = 1;
  report.modules.emplace_back("/lib/libc.so.6");
  EXPECT_THAT(render_text(report, {}), HasSubstr("lost\n"
                                                 "    #2  fgets (3 library frames)\n"
                                                 "    #3  app+0x10\n\n"));
  EXPECT_THAT(render_text(report, {.top = 0}), HasSubstr("#0  grow"));
}

TEST(Text, ShowsTheSourceLineAndFoldsRecursionAndThreadStartUp) {
  Report report;
  Leak& leak = add_leak(report, {"walk:5", "walk:6", "invoke", "sort", "run:9", "start_thread"});
  leak.stack.insert(leak.stack.begin() + 1, 2, leak.stack[1]);
  leak.holds.push_back({leak.stack, {.bytes = 4, .blocks = 1}});
  leak.holds[0].stack.front() = add_stack(report, {"walk:4"}).front();
  for (const int frame : {2, 3, 5}) report.frames[frame].file = "/usr/include/c++/16/thread";
  report.frames[0].source = "node = new Node;";
  EXPECT_THAT(render_text(report, {}), HasSubstr(R"(
      5 | node = new Node;
    #0  walk at src/app.c:5
    #3  walk at src/app.c:6 (3 times)
    #5  sort (2 library frames)
    #6  run at src/app.c:9
src/app.c:4: note: 4 bytes in 1 block indirectly lost
    #0  walk at src/app.c:4

)"));
}

TEST(Text, SaysWhatItLeavesOut) {
  EXPECT_THAT(render_text(sample_report(), {.top = 1}),
              AllOf(HasSubstr("1 smaller leak not shown"), Not(HasSubstr("cycle"))));
  EXPECT_EQ(render_text({}, {}), "gcmalloc: summary: no leaks\n");
}

TEST(Text, NamesCannotControlTheTerminal) {
  Report report = sample_report();
  report.frames[0].function = "\x1b[2J\"caf\u00e9\\\"\n\x9b";
  report.warnings[0] = report.reachable[0].path->root = report.modules[0].path = "\x1b]0;x\a";
  const std::string text = render_text(report, {});
  EXPECT_THAT(text, Not(HasSubstr("\x1b")));
  EXPECT_THAT(text, HasSubstr(R"(\u{1b}[2J"café\"\n\x{9b} at)"));
}

class RenderCommand : public testing::Test {
 protected:
  RenderCommand() { scratch_.write("my report.json", to_json(sample_report())); }

  Outcome run_gcmalloc(std::string_view arguments) {
    return scratch_.shell(std::format("\"$GCMALLOC\" {}", arguments));
  }

  Scratch scratch_;
};

TEST_F(RenderCommand, RenderExits23OnLeaksAndWritesEachFormat) {
  const Outcome outcome = run_gcmalloc("render 'my report.json' --json 'a \"b' --html page.html");
  EXPECT_EQ(outcome.status, 23);
  EXPECT_EQ(outcome.out, render_text(sample_report(), {}));
  EXPECT_EQ(load_report(scratch_ / "a \"b"), sample_report());
  EXPECT_THAT(read_file(scratch_ / "page.html"), HasSubstr("new_node"));
  EXPECT_THAT(run_gcmalloc("render --color always 'my report.json'").out,
              HasSubstr("\x1b[1;31merror"));
}

TEST_F(RenderCommand, RenderPassesWithABaselineOrGeneratedSuppressions) {
  EXPECT_EQ(run_gcmalloc("render 'my report.json' --baseline 'my report.json'").status, 0);
  EXPECT_EQ(run_gcmalloc("render 'my report.json' --gen-suppressions all").status, 23);
  const Outcome outcome =
      run_gcmalloc("render --suppressions /dev/null --suppressions all my*.json");
  EXPECT_EQ(outcome.status, 0);
  EXPECT_THAT(outcome.out, AllOf(HasSubstr("102 blocks suppressed"), HasSubstr("no other leaks")));
}

TEST_F(RenderCommand, DiffExplainsGrowth) {
  Report later = sample_report();
  later.reachable[0].count += {.bytes = 1000, .blocks = 10};
  scratch_.write("later.json", to_json(later));
  EXPECT_THAT(run_gcmalloc("diff 'my report.json' later.json").out,
              AllOf(HasSubstr("src/app.c:40: warning: grew by 1,000 bytes (still reachable)"),
                    HasSubstr("held by the global cache in app")));
  EXPECT_EQ(run_gcmalloc("diff later.json later.json").out, "gcmalloc: summary: nothing grew\n");
}

TEST_F(RenderCommand, BadInputExits2WithTheCause) {
  for (const auto& [arguments, cause] : std::initializer_list<std::pair<const char*, const char*>>{
           {"render absent.json", "cannot read absent.json: No such file"},
           {"render .", "cannot read .: Is a directory"},
           {"render my*.json --html /dev/full", "cannot write /dev/full: No space"},
           {"render my*.json >/dev/full", "No space"},
           {"render my*.json --top -1", "--top"},
           {"diff my*.json", "AFTER is required"},
           {"frobnicate", "frobnicate"},
           {"", "Usage"}}) {
    const Outcome outcome = run_gcmalloc(arguments);
    EXPECT_EQ(outcome.status, 2) << arguments;
    EXPECT_THAT(outcome.err, HasSubstr(cause));
  }
}

}  // namespace
}  // namespace gcm::cli

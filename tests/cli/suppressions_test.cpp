#include "report/suppressions.hpp"

#include "support.hpp"

namespace gcm::cli {
namespace {

void apply_file(Report& report, const std::string& file) {
  auto suppressions = parse_suppressions(file, "s.supp");
  apply_suppressions(report, report.leaks, suppressions);
  list_unused_suppressions(report, suppressions);
}

// Whether the sample's first leak is suppressed: new_node (inlined), parse, main, _start.
bool suppresses(const std::string& file, const char* allocator = "") {
  Report report = sample_report();
  report.frames[0].allocator = allocator;
  apply_file(report, file);
  return report.leaks[0].status == LeakStatus::kSuppressed;
}

std::string make_entry(const std::string& body) {
  return "{\n name\n Memcheck:Leak\n" + body + "\n}\n";
}

std::string get_parse_error(const std::string& file) {
  return error_from([&] { parse_suppressions(file, "s.supp"); });
}

TEST(Suppressions, SanitizerPatternsMatchPartOfAnyName) {
  for (const std::string pattern : {"ars", "^parse$", "new*de", "src/app.c", "/opt/"}) {
    EXPECT_TRUE(suppresses("leak:" + pattern)) << pattern;
  }
  for (const std::string pattern : {"^arse", "pars$", "p?rse", "[p]arse", "copy_name"}) {
    EXPECT_FALSE(suppresses("leak:" + pattern)) << pattern;
  }
}

TEST(Suppressions, ValgrindEntriesMatchFromTheAllocatorOutwards) {
  for (const char* body :
       {"fun:malloc\nfun:new_node\nfun:parse", "fun:_Znwm\nfun:p?r*\nfun:main", "...\nfun:main",
        "fun:*alloc\n...\nfun:new_node\n...\nobj:/opt/*", "obj:*/vgpreload_*\nsrc:app.c:10",
        "match-leak-kinds: possible, definite\nfun:calloc"}) {
    EXPECT_TRUE(suppresses(make_entry(body))) << body;
  }
  for (const char* body :
       {"fun:new_node", "fun:malloc\nfun:main", "...\nfun:pars", "...\nsrc:app.c:11",
        "...\nfun:_start\nfun:*", "match-leak-kinds: reachable\nfun:malloc"}) {
    EXPECT_FALSE(suppresses(make_entry(body))) << body;
  }
}

TEST(Suppressions, TheAllocationFunctionHasToMatch) {
  EXPECT_TRUE(suppresses(make_entry("fun:malloc\nfun:strdup\nfun:new_node"), "strdup"));
  EXPECT_TRUE(suppresses(make_entry("fun:malloc\nfun:new_node"), "strdup"));
  EXPECT_TRUE(suppresses(make_entry("fun:malloc\nfun:realloc\nfun:new_node"), "realloc"));
  EXPECT_TRUE(suppresses(make_entry("fun:_Znam\nfun:new_node"), "operator new"));
  EXPECT_FALSE(suppresses(make_entry("fun:malloc\nfun:new_node"), "operator new"));
  EXPECT_FALSE(suppresses(make_entry("fun:malloc\nfun:strdup\nfun:new_node"), "malloc"));
  EXPECT_FALSE(suppresses("leak:malloc", "operator new"));
  EXPECT_FALSE(suppresses("leak:strdup"));
}

TEST(Suppressions, AnyMemberOfACycleMayMatchAndUnusedEntriesAreListed) {
  Report report = sample_report();
  report.leaks[1].holds.push_back({add_stack(report, {"member"}), {}, true});
  report.leaks[1].holds.push_back({add_stack(report, {"held"}), {}, false});
  apply_file(report, "leak:held\nleak:member\n" + make_entry("match-leak-kinds: reachable\n..."));
  EXPECT_EQ(report.leaks[1].status, LeakStatus::kSuppressed);
  EXPECT_THAT(report.unused_suppressions, ElementsAre("s.supp:1: leak:held"));
}

TEST(Suppressions, EntriesForOtherErrorsAreSkipped) {
  const std::string other = "{\n x\n Memcheck:Param\n write(buf)\n ...\n}\n";
  EXPECT_FALSE(suppresses(other));
  EXPECT_TRUE(suppresses(other + "leak:parse"));
}

TEST(Suppressions, FilesMayComeFromAnyEditor) {
  EXPECT_TRUE(suppresses("\ufeffleak:^parse$ \r\n"));
  EXPECT_TRUE(suppresses("# old Mac\rleak:parse\r"));
  EXPECT_TRUE(suppresses("{\r\n\tname\r\n\r\n\t# why\r\n\tMemcheck:Leak\r\n\tfun:malloc\r\n}"));
  EXPECT_FALSE(suppresses(""));
}

TEST(Suppressions, ErrorsNameFileLineAndCause) {
  EXPECT_EQ(get_parse_error("# a\n\nrace:f\n"),
            R"(s.supp:3: expected "leak:PATTERN" or "{", found "race:f")");
  EXPECT_THAT(get_parse_error("leak:\n"), HasSubstr("s.supp:1: expected a function"));
  EXPECT_THAT(get_parse_error(make_entry("func:malloc")), HasSubstr("s.supp:4: expected a frame"));
  EXPECT_THAT(get_parse_error(make_entry("")), HasSubstr("s.supp:5: expected a frame"));
  EXPECT_THAT(get_parse_error(make_entry("match-leak-kinds: sure")),
              HasSubstr("s.supp:4: expected"));
  EXPECT_THAT(get_parse_error("{\nMemcheck:Leak\nfun:malloc\n}"), HasSubstr("s.supp:3: expected"));
  EXPECT_EQ(get_parse_error("\n{\nx\nMemcheck:Leak\nfun:f\n"),
            "s.supp:2: this \"{\" is never closed");
  EXPECT_THAT(get_parse_error({"l\0e\0", 4}), HasSubstr("UTF-16"));
}

TEST(Suppressions, GeneratedFileSuppressesExactlyItsLeaks) {
  Report report = sample_report();
  add_leak(report, {"odd*\nname", "main"});
  add_leak(report, std::vector<std::string>(100, "recurse"));
  const std::string file = generate_suppressions(report);
  add_leak(report, {"new_node:10", "other:1", "main:30"}, 77);

  apply_file(report, file);
  EXPECT_EQ(report.totals().direct, (AllocationCount{.bytes = 77, .blocks = 1}));
  EXPECT_EQ(report.totals().indirect, AllocationCount{});
  EXPECT_EQ(report.totals().suppressed.bytes, 2400U + 5200 + 64 + 8 + 8);
}

}  // namespace
}  // namespace gcm::cli

#include "report/json.hpp"

#include <nlohmann/json.hpp>

#include "support.hpp"

namespace gcm::cli {
namespace {

using json = nlohmann::json;

std::string get_json_error(const std::string& text) {
  return error_from([&] { parse_report(text, "r.json"); });
}

std::string get_error_after_setting(const char* pointer, const json& value) {
  json document = json::parse(to_json(sample_report()));
  document[json::json_pointer{pointer}] = value;
  return get_json_error(document.dump());
}

TEST(Json, RoundTripsEveryField) {
  Report report = sample_report();
  report.leaks[1].status = LeakStatus::kInBaseline;
  report.leaks[1].holds.push_back({report.leaks[0].stack, {.bytes = 1, .blocks = 1}, true});
  report.leaks[1].holds.push_back({report.leaks[1].stack, {.bytes = 0, .blocks = 1}, false});
  report.leaks[1].encoded_count = 1;
  report.leaks[1].label = report.reachable[0].label = "label";
  report.reachable[0].retained = {.bytes = 9999, .blocks = 99};
  report.unexamined.push_back({{.pid = 7, .command = {"child"}}, "killed"});
  report.unused_suppressions.emplace_back("s.supp:1: leak:f");
  report.frames[0].allocator = "strdup";
  report.frames[0].source = "return strdup(name);";
  report.frames[1].module.reset();
  report.frames[2].function = "operator\"\"_x<\\>\n\u00e9";
  EXPECT_EQ(parse_report(to_json(report), "r.json"), report);
  EXPECT_EQ(parse_report(to_json({}), "r.json"), Report{});
}

TEST(Json, HasVersionAndTotals) {
  const json document = json::parse(to_json(sample_report()));
  EXPECT_EQ(document["version"], 1);
  EXPECT_EQ(document["totals"]["direct"], (json{{"bytes", 2464}, {"blocks", 2}}));
  EXPECT_EQ(document["totals"]["indirect"], (json{{"bytes", 5200}, {"blocks", 100}}));
}

TEST(Json, ReplacesBytesThatAreNotUtf8) {
  Report report = sample_report();
  report.modules[0].path = "/caf\xe9/app";
  EXPECT_EQ(parse_report(to_json(report), "r.json").modules[0].path, "/caf\ufffd/app");
}

TEST(Json, AcceptsAByteOrderMarkAndUnknownKeys) {
  EXPECT_EQ(parse_report("\ufeff" + to_json(sample_report()), "r.json"), sample_report());
  EXPECT_EQ(get_error_after_setting("/leaks/0/comment", "ours"), "no error");
}

TEST(Json, EveryTruncationIsReportedWithItsPosition) {
  const std::string text = to_json(sample_report());
  for (std::size_t length = 0; length < text.rfind('}'); ++length) {
    ASSERT_THAT(get_json_error(text.substr(0, length)),
                AllOf(HasSubstr("r.json: the report is truncated"), HasSubstr("at line")));
  }
}

TEST(Json, ErrorsAreReportedWithTheirPath) {
  EXPECT_EQ(get_error_after_setting("/leaks/1/stack/2", 99),
            "r.json: leaks[1].stack[2]: index 99 is past the end of \"frames\"");
  EXPECT_EQ(get_error_after_setting("/leaks/0/direct", json::object()),
            "r.json: leaks[0].direct: \"bytes\" is missing");
  EXPECT_THAT(get_error_after_setting("/reachable/0/bytes", -1),
              HasSubstr("reachable[0].bytes: expected a whole number"));
  EXPECT_THAT(get_error_after_setting("/frames/0/module", 1), HasSubstr("frames[0].module: index"));
  EXPECT_THAT(get_error_after_setting("/leaks/0/status", "new"), HasSubstr("one of \"reported\""));
  EXPECT_THAT(get_error_after_setting("/version", 2), HasSubstr("has version 2"));
  EXPECT_THAT(get_json_error("[1]"), HasSubstr("not a leak report"));
}

}  // namespace
}  // namespace gcm::cli

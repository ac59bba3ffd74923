#include "runtime/options.hpp"

#include <algorithm>

#include "support.hpp"
#include "support/files.hpp"

namespace gcm::cli {
namespace {

using namespace std::chrono_literals;

std::string get_error_for(std::string_view text) {
  const auto parsed = parse_options(text);
  return parsed ? "accepted" : parsed.error().message();
}

TEST(Options, EmptySettingsLeaveTheDefaults) {
  EXPECT_EQ(parse_options("").value(), Options{});
  EXPECT_EQ(parse_options("::").value(), Options{});
}

TEST(Options, EachKeySetsItsField) {
  const Options expected{.growth = 50,
                         .pause = 250us,
                         .workers = 64,
                         .concurrent = false,
                         .generational = false,
                         .reserve = 3 << 10,
                         .stress = 1 << 20,
                         .verify = true,
                         .limit = 5UL << 30,
                         .ignore_free = true,
                         .keep = "liba,libb",
                         .keep_builtin = false,
                         .stats = "/a=b %p",
                         .trace = "t.json",
                         .log = {}};
  EXPECT_EQ(parse_options("growth=50:pause=250us:workers=64:concurrent=0:generational=0:reserve=3k:"
                          "stress=1M:verify=1:limit=5g:free=ignore:keep=liba,libb:keep_builtin=0:"
                          "stats=/a=b %p:trace=t.json")
                .value(),
            expected);
}

TEST(Options, LaterSettingWinsExceptForKeep) {
  EXPECT_EQ(parse_options("pause=5ms:pause=2s").value().pause, 2s);
  EXPECT_THAT(get_error_for("keep=liba:keep=libb"), HasSubstr("set twice"));
}

TEST(Options, ErrorsQuoteTheSettingAndNameTheCause) {
  for (const auto& [setting, cause] : std::initializer_list<std::pair<std::string, std::string>>{
           {"grwoth=1", "unknown key"},
           {"verify", "expected key=value"},
           {"verify=yes", "0 or 1"},
           {"growth=0", "from 1 to 10000"},
           {"workers=65", "from 0 to 64"},
           {"pause=5", "us, ms or s"},
           {"reserve=", "K, M or G"},
           {"reserve=-1", "K, M or G"},
           {"reserve=1.5M", "K, M or G"},
           {"reserve=17179869184G", "too large"},
           {"reserve=18446744073709551616", "too large"},
           {"free=never", "ignore or honour"},
           {"keep=liba,,libb", "separated by commas"},
           {"keep=/lib/liba.so", "file names"}}) {
    EXPECT_THAT(get_error_for("verify=1:" + setting),
                AllOf(HasSubstr('"' + setting + '"'), HasSubstr(cause)));
  }
}

TEST(Options, LongSettingLeavesRoomForTheCause) {
  EXPECT_THAT(get_error_for("verify=" + std::string(5000, 'x')), testing::EndsWith("0 or 1"));
}

TEST(Options, KeepMatchesTheStartOfTheFileName) {
  const Options options = parse_options("keep=libfoo,libbar.so.2").value();
  EXPECT_TRUE(options.keeps("/usr/lib/libfoo.so.1"));
  EXPECT_TRUE(options.keeps("libbar.so.2.0"));
  EXPECT_TRUE(options.keeps("/usr/lib/libfontconfig.so.1"));
  EXPECT_FALSE(options.keeps("/libfoo/libother.so"));
  EXPECT_FALSE(options.keeps(""));
  EXPECT_FALSE(parse_options("keep_builtin=0").value().keeps("/usr/lib/libfontconfig.so.1"));
}

TEST(Options, ManPageListsEachWithItsDefault) {
  const std::string page = read_file(built("MAN_PAGE"));
  for (const OptionSpec& spec : option_table()) {
    const auto start = page.find(std::format(".TP\n.BI {}= {}\n", spec.name, spec.value_name));
    ASSERT_NE(start, std::string::npos) << spec.name;
    const auto end = std::min(page.find("\n.TP", start), page.find("\n.SH", start));
    EXPECT_THAT(page.substr(start, end - start),
                HasSubstr(std::format("Default: {}.",
                                      spec.default_value.empty() ? "none" : spec.default_value)));
  }
}

}  // namespace
}  // namespace gcm::cli

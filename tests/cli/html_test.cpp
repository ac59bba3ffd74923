// Opens the page in headless Chromium, acts on it from an added script, and reads the result.

#include "render/html.hpp"

#include <unistd.h>

#include "support.hpp"

namespace gcm::cli {
namespace {

// `log` collects its arguments; `all` gives the text of the elements that match a selector.
constexpr std::string_view kPrelude = R"(
  const lines = [];
  const log = (...values) => lines.push(values.join(" "));
  const nodes = (selector) => [...document.querySelectorAll(selector)];
  const all = (selector) => nodes(selector).map((node) => node.textContent).join("|");
  const press = (selector, text) =>
    nodes(selector).find((node) => node.textContent.startsWith(text)).click();
  const search = (text) => Object.assign(nodes("#search")[0], { value: text })
    .dispatchEvent(new Event("input"));
  const expand = () => nodes("details").forEach((node) => node.dispatchEvent(new Event("toggle")));
)";

std::string run_page_script(const Report& report, std::string_view steps) {
  const Scratch scratch;
  scratch.write("page.html",
                std::format("{}<script type=module>{} try {{ {} }} catch (error) {{ log(error); }}"
                            "document.documentElement.textContent = lines.join('\\n');</script>",
                            render_html(report), kPrelude, steps));
  const Outcome outcome = scratch.shell(std::format(
      "chromium --headless --disable-gpu --no-first-run --disable-background-networking "
      "--disable-component-update --disable-sync --user-data-dir=profile {} --dump-dom page.html",
      geteuid() == 0 ? "--no-sandbox" : ""));
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  const auto start = outcome.out.find('>', outcome.out.find("<html")) + 1;
  return outcome.out.substr(start, outcome.out.rfind("</html>") - start);
}

TEST(Html, TableSortsAndSearchesAndShowsRetentionPaths) {
  EXPECT_EQ(run_page_script(sample_report(), R"(
    log(all("#totals .bytes"));
    log(all("td:first-child"));
    press("th button", "Retained");
    log(all("td:first-child"), all("td.kind"));
    search("COPY_ parse");
    log(all("td:first-child"), all("#matches"));
    search("cache");
    press("#views button", "Still reachable");
    expand();
    log(all("h3"), all(".path summary"));)"),
            "2.4 KiB|5.1 KiB|8.8 KiB\n"
            "7,600|64\n"
            "64|7,600 cycle|lost\n"
            "7,600 1 of 2 stacks\n"
            "Held by the global cache in app a chain of 45 blocks from app.c:40: remember ← main");
}

TEST(Html, FlameGraphZoomsAndLongTablesArePaged) {
  Report report = sample_report();
  for (int i = 0; i < 250; ++i) add_leak(report, {std::format("tiny{}", i)}, 1);
  EXPECT_EQ(
      run_page_script(report, R"(
    const frames = () => nodes("#flame button")
      .map((node) => `${node.textContent}=${Math.round(parseFloat(node.style.width))}`);
    log(...frames());
    press("#flame button", "parse");
    log(...frames());
    nodes("#callee-first")[0].click();
    log(...frames());
    log(nodes("#rows tr").length);
    press("#more", "Show");
    log(nodes("#rows tr").length, nodes("#more")[0].hidden);)"),
      "all=100 main=97 parse=96 copy_name=66 new_node=30 app+0x1234=1\n"
      "main=100 all=100 parse=100 copy_name=68 new_node=32\n"
      "all=100 copy_name=66 parse=66 main=66 new_node=30 parse=30 main=30 app+0x1234=1 main=1\n"
      "200\n"
      "252 true");
}

TEST(Html, NamesStayText) {
  const std::string markup = "</script><!--<script><img src=x>/*SCRIPT*/";
  Report report = sample_report();
  report.frames[0].function = report.frames[0].source = report.frames[0].file =
      report.modules[0].path = markup;
  report.warnings[0] = report.processes[0].command[0] = report.reachable[0].path->root = markup;
  EXPECT_EQ(run_page_script(report, R"(
    expand();
    log(nodes("img").length, all("#warnings li").length);
    press("#views button", "Still reachable");
    expand();
    log(nodes("img").length, all("h3").endsWith(all("#warnings li")));)"),
            std::format("0 {}\n0 true", markup.size()));
}

}  // namespace
}  // namespace gcm::cli

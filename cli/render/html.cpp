#include "render/html.hpp"

#include <string_view>

#include "report/function_names.hpp"
#include "report/json.hpp"
#include "report/stack_folding.hpp"

// #embed is C23 and C++26.
#pragma GCC diagnostic ignored "-Wpragmas"
#pragma GCC diagnostic ignored "-Wc++26-extensions"

namespace gcm::cli {
namespace {

constexpr char kPage[] = {
#embed "page/page.html"
    , 0};

constexpr char kStyle[] = {
#embed "page/style.css"
    , 0};

constexpr char kScript[] = {
#embed "page/model.js"
    ,
#embed "page/elements.js"
    ,
#embed "page/flame_graph.js"
    ,
#embed "page/table.js"
    ,
#embed "page/main.js"
    , 0};

// The page shows the stacks and names as the text report does.
Report fold_report(Report report) {
  const auto fold = [&](Stack& stack) {
    const std::vector<FoldedFrame> frames = fold_stack(report, stack);
    stack.clear();
    for (const FoldedFrame& frame : frames) stack.push_back(frame.index);
  };
  for (Leak& leak : report.leaks) {
    fold(leak.stack);
    for (Allocations& held : leak.holds) fold(held.stack);
  }
  for (Reachable& group : report.reachable) {
    fold(group.stack);
    if (!group.path) continue;
    for (PathStep& step : group.path->steps) fold(step.stack);
  }
  for (Frame& frame : report.frames) frame.function = shorten_name(frame.function);
  return report;
}

// With no "<", a name in the data cannot end its script element.
std::string to_embeddable_json(const Report& report) {
  std::string text;
  for (const char character : to_json(report)) {
    if (character == '<') {
      text += "\\u003c";
    } else {
      text += character;
    }
  }
  return text;
}

void replace_marker(std::string& page, std::string_view marker, std::string_view contents) {
  page.replace(page.find(marker), marker.size(), contents);
}

}  // namespace

std::string render_html(const Report& report) {
  std::string page = kPage;
  replace_marker(page, "/*STYLE*/", kStyle);
  replace_marker(page, "/*SCRIPT*/", kScript);
  replace_marker(page, "/*REPORT*/",
                 to_embeddable_json(fold_report(report)));  // Last: it could contain a marker.
  return page;
}

}  // namespace gcm::cli

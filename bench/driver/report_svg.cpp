// Dots on a logarithmic axis, since stalls span four decades and a bar's length would mislead.
#include <algorithm>
#include <array>
#include <cmath>
#include <format>

#include "driver/reports.hpp"
#include "driver/variants.hpp"

namespace bench {
namespace {

struct Series {
  std::string_view variant;
  std::string_view label;
  std::string_view colour;
};

// Mid tones on no background, to suit both light and dark pages.
constexpr std::string_view kInk = "#768390";
constexpr std::array kSeries{
    Series{.variant = kBoehm, .label = "Boehm, never freeing", .colour = "#d1691f"},
    Series{.variant = kGcmallocNoFree, .label = "gcmalloc, never freeing", .colour = "#2f81f7"},
    Series{.variant = kJemalloc, .label = "jemalloc, freeing", .colour = kInk},
};

constexpr double kWidth = 720;
constexpr double kPlotLeft = 120;
constexpr double kPlotRight = 650;
constexpr double kPlotTop = 62;
constexpr double kLineHeight = 14;
constexpr double kRowHeight = kLineHeight * (kSeries.size() + 1);

// Whole decades of milliseconds.
struct Axis {
  int low = -1;
  int high = 1;

  void include(double milliseconds) {
    low = std::min(low, static_cast<int>(std::floor(std::log10(milliseconds))));
    high = std::max(high, static_cast<int>(std::ceil(std::log10(milliseconds))));
  }

  [[nodiscard]] double position(double milliseconds) const {
    return std::lerp(kPlotLeft, kPlotRight, (std::log10(milliseconds) - low) / (high - low));
  }
};

// Centred on `y`.
std::string text(double x, double y, std::string_view content, std::string_view attributes = "") {
  return std::format("<text x='{:.1f}' y='{:.1f}' {}>{}</text>\n", x, y + 4, attributes, content);
}

std::string labelled_dot(double x, double y, const Series& series, std::string_view label) {
  return std::format("<g fill='{}'><circle cx='{:.1f}' cy='{:.1f}' r='4.5'/>{}</g>\n",
                     series.colour, x, y, text(x + 9, y, label));
}

std::string faint_line(double x1, double y1, double x2, double y2) {
  return std::format("<path d='M{:.1f} {:.1f}L{:.1f} {:.1f}' stroke='{}' stroke-opacity='0.25'/>\n",
                     x1, y1, x2, y2, kInk);
}

std::string heading() {
  std::string svg =
      text(8, 14, "Worst stall that the program feels (logarithmic scale, left is better)",
           "font-size='14' font-weight='bold'");
  for (double x = kPlotLeft; const Series& series : kSeries) {
    svg += labelled_dot(x, 42, series, series.label);
    x += (kPlotRight - kPlotLeft) / kSeries.size();
  }
  return svg;
}

std::string grid(const Axis& axis, double bottom) {
  std::string svg;
  for (int decade = axis.low; decade <= axis.high; ++decade) {
    const double milliseconds = std::pow(10, decade);
    const double x = axis.position(milliseconds);
    svg += faint_line(x, kPlotTop, x, bottom);
    svg += text(x, bottom + 12, std::format("{:g} ms", milliseconds), "text-anchor='middle'");
  }
  return svg;
}

std::string row(const Result& result, const Axis& axis, double top) {
  std::string svg = text(8, top + (kRowHeight / 2), result.workload, "font-size='13'");
  svg += faint_line(8, top + kRowHeight, kPlotRight, top + kRowHeight);
  for (double y = top; const Series& series : kSeries) {
    y += kLineHeight;
    if (const auto stall = result.median(series.variant, kWorstStall)) {
      const int decimals = *stall < 1 ? 2 : static_cast<int>(*stall < 10);
      svg += labelled_dot(axis.position(*stall), y, series,
                          std::format("{:.{}f} ms", *stall, decimals));
    }
  }
  return svg;
}

}  // namespace

std::string render_svg(std::span<const Result> results) {
  Axis axis;
  for (const Result& result : results) {
    for (const Series& series : kSeries) {
      if (const auto stall = result.median(series.variant, kWorstStall)) axis.include(*stall);
    }
  }
  std::string rows;
  double bottom = kPlotTop;
  for (const Result& result : results) {
    rows += row(result, axis, bottom);
    bottom += kRowHeight;
  }
  return std::format(
      "<svg xmlns='http://www.w3.org/2000/svg' width='{0}' height='{1}' viewBox='0 0 {0} {1}' "
      "font-family='sans-serif' font-size='12' fill='{2}'>\n{3}{4}{5}</svg>\n",
      kWidth, bottom + 28, kInk, heading(), grid(axis, bottom), rows);
}

}  // namespace bench

#pragma once

#include <span>
#include <string>

#include "driver/results.hpp"

namespace bench {

// Two tables: the medians, and gcmalloc's ratios to its peers.
std::string render_markdown(std::span<const Result> results);

// The medians with every sample behind them.
std::string render_json(std::span<const Result> results);

// A chart of worst stalls.
std::string render_svg(std::span<const Result> results);

}  // namespace bench

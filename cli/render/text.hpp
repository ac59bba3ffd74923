// Reports for a terminal, shaped like a compiler's diagnostics so that editors can jump to them.
#pragma once

#include <cstddef>
#include <string>

#include "report/report.hpp"

namespace gcm::cli {

struct TextStyle {
  bool color = false;
  std::size_t top = 10;         // How many entries of each list to show; 0 shows all, unfolded.
  bool shows_reachable = true;  // Otherwise only their total.
};

std::string describe_unexamined(const UnexaminedProcess& unexamined);

std::string render_text(const Report& report, const TextStyle& style);

// Ranks the stacks that hold more in `after` than they did in `before`.
std::string render_growth(const Report& before, const Report& after, const TextStyle& style);

}  // namespace gcm::cli

#pragma once

#include <string>

#include "report/report.hpp"

namespace gcm::cli {

// One page that loads nothing else: the report's JSON, and the script that draws it.
std::string render_html(const Report& report);

}  // namespace gcm::cli

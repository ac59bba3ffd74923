#pragma once

#include "report/report.hpp"

namespace gcm::cli {

// Sets Frame::source for the program's first frame in the largest groups, where the file is
// readable.
void add_source_lines(Report& report);

}  // namespace gcm::cli

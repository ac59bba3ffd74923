#pragma once

#include <string>

#include "report/report.hpp"

namespace gcm::cli {

// A gzipped, fully symbolised profile in pprof's format. Its sample types are the bytes and blocks
// that are lost, reachable and reclaimed. Suppressed leaks and those in the baseline are left out.
std::string render_pprof(const Report& report);

}  // namespace gcm::cli

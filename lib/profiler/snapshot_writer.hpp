#pragma once

#include <string_view>

#include "profiler/leak_report.hpp"
#include "profiler/sanitizer_state.hpp"
#include "profiler/stack_table.hpp"

namespace gcm::leaks {

// The bytes that snapshot_format.hpp describes. `command` is as in /proc/self/cmdline.
Vector<char> encode_snapshot(const LeakReport& report, StackTable& stacks, std::string_view command,
                             const SanitizerState& sanitizer = {});

}  // namespace gcm::leaks

// Tells the frames of the C and C++ libraries from the program's. A leak is best attributed to the
// call of fopen or push_back, and the frames inside those vary from machine to machine.
#pragma once

#include <span>

#include "report/report.hpp"

namespace gcm::cli {

using StackView = std::span<const std::uint32_t>;

// In libc, the C++ library, libgcc or the dynamic linker.
bool is_in_runtime_library(const Report& report, const Frame& frame);

// In one of those, or compiled into the program from their headers or archives.
bool is_runtime_code(const Report& report, const Frame& frame);

// Without the frames that start the process or the thread, unless there are no others.
StackView trim_startup_frames(const Report& report, StackView stack);

// The index of the program's innermost frame, or else of the first. `stack` is not empty.
std::uint32_t find_program_frame(const Report& report, StackView stack);

// A frame that stands for `count` consecutive ones, of which it is the outermost.
struct FoldedFrame {
  std::uint32_t index = 0;  // Into Report::frames.
  std::size_t depth = 0;    // In the whole stack.
  std::size_t count = 1;
  bool is_runtime = false;  // It stands for frames of the libraries, and not for a recursion.
};

// Trims the start-up frames, and folds each run of library frames and each direct recursion.
std::vector<FoldedFrame> fold_stack(const Report& report, StackView stack);

}  // namespace gcm::cli

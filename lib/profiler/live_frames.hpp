#pragma once

#include <array>

#include "base/range.hpp"

namespace gcm::leaks {

// The part of the calling thread that belongs to the program.
struct LiveFrames {
  Address stack_pointer = 0;
  std::array<Address, 6> registers{};  // The callee-saved ones.
};

// As they were when the program called exit, or else this library. The frames below have unused
// slots, in which stale pointers would hide leaks.
LiveFrames find_live_frames();

}  // namespace gcm::leaks

#pragma once

#include <cstdint>

namespace gcm {

// The values of the option `watch`.
enum class WatchMode : std::uint8_t { kNone, kLeaks, kSample, kCheck };

}  // namespace gcm

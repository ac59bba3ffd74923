// What a profiled process sends to the gcmalloc command: its LeakReport, with bare addresses.
//
// After the magic, every field is a native 64-bit word. A list is a count and its items; text is a
// length and its bytes. A location is one word: a module id above a run-time address.
//
//   snapshot  = pid, text (the command; arguments end in NUL), sanitizer, list of lost,
//               list of reachable, list of stack, list of module (in order of id)
//   sanitizer = text (suppressions), text (options), text (working directory), is turned off
//   lost      = stack id, cycle, count, list of (stack id, count, in cycle), encoded blocks,
//               text (label)
//   reachable = stack id, count, list of at most one path, count (retained), text (label)
//   path      = root kind, location, thread, text (name), list of (stack id, blocks)
//   stack     = stack id, origin, allocation function, list of location (return addresses)
//   module    = text (path), text (build id), bias
//   count     = bytes, blocks
//
// It is no storage format: the command reads only what the library of its own version writes.
#pragma once

#include <string_view>

namespace gcm::leaks {

inline constexpr unsigned kLocationAddressBits = 48;

inline constexpr std::string_view kSnapshotMagic = "gcmalloc snapshot " GCMALLOC_VERSION "\n";

}  // namespace gcm::leaks

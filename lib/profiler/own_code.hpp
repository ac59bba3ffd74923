#pragma once

#include "base/range.hpp"

// NOLINTBEGIN(bugprone-reserved-identifier): the linker defines them.
extern "C" [[gnu::visibility("hidden")]] const char __ehdr_start[];
extern "C" [[gnu::visibility("hidden")]] const char __etext[];
// NOLINTEND(bugprone-reserved-identifier)

namespace gcm::leaks {

inline bool is_own_code(Address address) {
  return Range{address_of(__ehdr_start), address_of(__etext)}.contains(address);
}

}  // namespace gcm::leaks

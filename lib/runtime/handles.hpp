// Blocks that the collector may move, and the handles that point to them. Any thread.
#pragma once

#include <cstddef>

#include "base/range.hpp"

namespace gcm {

// Null if memory is exhausted. `caller` is the allocation site.
void* allocate_handle(std::size_t size, bool is_scanned, Address caller);

// Frees `handle` and its block. Aborts unless it is an allocated handle.
void free_handle(void* handle);

}  // namespace gcm

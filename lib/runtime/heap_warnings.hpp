#pragma once

#include "gc/statistics.hpp"

namespace gcm {

// Logs one line for each kind of warning in the life of a process. Any thread.
void log_heap_warning(HeapWarning warning, const Statistics& statistics);

}  // namespace gcm

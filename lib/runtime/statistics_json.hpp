#pragma once

#include "gc/statistics.hpp"
#include "platform/linux/text_writer.hpp"

namespace gcm {

class Runtime;

// The collector's statistics, with the reasons for not reclaiming that only the runtime knows.
Statistics get_reported_statistics(Runtime& runtime);

// The format of `stats=FILE` and `gcmalloc stats --json`. It fits in TextWriter::kCapacity.
void write_statistics_json(os::TextWriter& writer, const Statistics& statistics);

}  // namespace gcm

// The files of the options `stats` and `trace`.
#pragma once

namespace gcm {

class Runtime;

bool has_exit_reports(const Runtime& runtime);

void write_exit_reports(Runtime& runtime);

// For the handler of a fatal signal, which blocks all signals. False if the thread was interrupted
// inside the allocator or the collector.
bool try_write_exit_reports(Runtime& runtime);

}  // namespace gcm

#include "runtime/statistics_json.hpp"

#include <bit>

#include "platform/glibc/dynamic_symbols.hpp"
#include "runtime/runtime.hpp"

namespace gcm {
namespace {

// The length of the UTF-8 sequence that `text` starts with, or 0 if it is malformed.
int get_utf8_length(const char* text) {
  const int length = std::countl_one(static_cast<unsigned char>(*text));
  if (length == 0) return 1;
  if (length == 1 || length > 4) return 0;
  for (int index = 1; index < length; ++index) {
    if (std::countl_one(static_cast<unsigned char>(text[index])) != 1) return 0;
  }
  return length;
}

// A reason may contain a path.
void write_reason(os::TextWriter& writer, const char* key, const char* reason) {
  writer.write(",\n  \"%s\": %s", key, reason == nullptr ? "null" : "\"");
  if (reason == nullptr) return;
  while (*reason != '\0') {
    const auto byte = static_cast<unsigned char>(*reason);
    const int length = get_utf8_length(reason);
    if (length == 0 || byte < ' ' || byte == '"' || byte == '\\') {
      writer.write("\\u%04x", byte);
    } else {
      writer.write("%.*s", length, reason);
    }
    reason += std::max(length, 1);
  }
  writer.write("\"");
}

void write_times(os::TextWriter& writer, const char* key, const Statistics::Times& times) {
  writer.write("  \"%s\": {\"count\": %zu, \"total_us\": %ld, \"longest_us\": %ld},\n", key,
               times.count, times.total / 1us, times.longest / 1us);
}

}  // namespace

Statistics get_reported_statistics(Runtime& runtime) {
  Statistics statistics = runtime.collector().statistics();
  // The heap is in use if the other malloc only wraps ours.
  if (statistics.heap_bytes == 0 && os::is_symbol_preempted("malloc")) {
    statistics.why_not_reclaiming = "the executable or an earlier library defines its own malloc";
  } else if (runtime.options().records_every_block()) {
    statistics.why_not_reclaiming = "watch=leaks and watch=check reclaim nothing";
  }
  return statistics;
}

void write_statistics_json(os::TextWriter& writer, const Statistics& statistics) {
  writer.write(
      "{\n  \"cycles\": {\"full\": %zu, \"minor\": %zu, \"concurrent\": %zu, "
      "\"snapshot\": %zu, \"abandoned\": %zu},\n  \"collector_us\": %ld,\n",
      statistics.full_cycles, statistics.minor_cycles, statistics.concurrent_cycles,
      statistics.snapshot_cycles, statistics.aborted_cycles, statistics.collector_time / 1us);
  write_times(writer, "pauses", statistics.pauses);
  write_times(writer, "assists", statistics.assists);
  writer.write(
      "  \"bytes\": {\"live\": %zu, \"allocated\": %zu, \"reclaimed\": %zu, \"spared\": %zu, "
      "\"heap\": %zu, \"limit\": %zu},\n  \"concurrent\": %s",
      statistics.live_bytes, statistics.allocated_bytes, statistics.reclaimed_bytes,
      statistics.quarantined_bytes, statistics.heap_bytes, statistics.limit_bytes,
      statistics.concurrent_cycles != 0 ? "true" : "false");
  const char* why_not_concurrent = statistics.why_not_concurrent;
  if (why_not_concurrent == nullptr && statistics.concurrent_cycles == 0)
    why_not_concurrent = "every cycle fitted one pause";
  write_reason(writer, "why_not_concurrent", why_not_concurrent);
  write_reason(writer, "why_not_reclaiming", statistics.why_not_reclaiming);
  write_reason(writer, "why_last_abandoned", statistics.why_last_abandoned);
  writer.write("\n}\n");
}

}  // namespace gcm

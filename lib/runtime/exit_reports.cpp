#include "runtime/exit_reports.hpp"

#include <fcntl.h>

#include <cerrno>
#include <cstring>

#include "platform/linux/log.hpp"
#include "runtime/runtime.hpp"
#include "runtime/signal_safe_call.hpp"
#include "runtime/statistics_json.hpp"

namespace gcm {
namespace {

void write_report_file(std::string_view pattern, FunctionRef<void(os::TextWriter&)> write) {
  if (pattern.empty()) return;
  const auto path = os::expand_output_path(pattern);
  const int file = static_cast<int>(
      os::sys::openat(AT_FDCWD, path.data(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666));
  long result = file;  // Stays negative after the first error.
  if (file >= 0) {
    const auto write_all = [&](std::span<const char> text) {
      while (result >= 0 && !text.empty()) {
        result = os::sys::write(file, text.data(), text.size());
        if (result == -EINTR) result = 0;
        if (result > 0) text = text.subspan(result);
      }
    };
    os::TextWriter writer(write_all);
    write(writer);
  }
  if (file >= 0) result = std::min(result, os::sys::close(file));
  if (result < 0) {
    os::log_error("cannot write %s: %s", path.data(), strerrordesc_np(static_cast<int>(-result)));
  }
}

// In the Trace Event format. Times have no decimal point, which the locale could change.
void write_timeline(os::TextWriter& writer, Timeline& timeline) {
  writer.write("{\"traceEvents\": [");
  const char* separator = "";
  const pid_t process = os::process_id();
  for (const Timeline::Event& event : timeline.take_events()) {
    writer.write(
        "%s\n{\"name\": \"%s\", \"ph\": \"X\", \"pid\": %d, \"tid\": %d, \"ts\": %ld, "
        "\"dur\": %ld}",
        std::exchange(separator, ","), event.name, process, event.thread,
        event.began.time_since_epoch() / 1us, event.length / 1us);
  }
  writer.write("\n]}\n");
}

}  // namespace

bool has_exit_reports(const Runtime& runtime) {
  return !runtime.options().stats.empty() || !runtime.options().trace.empty();
}

void write_exit_reports(Runtime& runtime) {
  if (!has_exit_reports(runtime)) return;
  Collector& collector = runtime.collector();
  write_report_file(runtime.options().stats, [&](os::TextWriter& writer) {
    while (runtime.heap().sweeper().sweep_some()) {
    }
    write_statistics_json(writer, get_reported_statistics(runtime));
  });
  write_report_file(runtime.options().trace,
                    [&](os::TextWriter& writer) { write_timeline(writer, collector.timeline()); });
}

bool try_write_exit_reports(Runtime& runtime) {
  return !has_exit_reports(runtime) ||
         try_call_from_signal_handler([&runtime] { write_exit_reports(runtime); });
}

}  // namespace gcm

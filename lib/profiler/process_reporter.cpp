#include "profiler/process_reporter.hpp"

#include <fcntl.h>

#include <algorithm>
#include <array>
#include <cstdlib>

#include "platform/linux/clock.hpp"
#include "platform/linux/seccomp.hpp"
#include "platform/linux/system_calls.hpp"
#include "platform/linux/text.hpp"

namespace gcm::leaks {
namespace {

constexpr std::size_t kMaxCommandSize = 4 * kKiB;
// An event is built on the stack of a thread that may have little.
constexpr std::size_t kMaxEventTextSize = 512;

bool environment_contains(const char* name, std::string_view text) {
  const char* value = std::getenv(name);
  return value != nullptr && std::string_view{value}.contains(text);
}

}  // namespace

ProcessReporter::ProcessReporter(std::uint32_t report_to)
    : report_to_(report_to),
      initial_user_(os::sys::geteuid()),
      program_id_(os::now().time_since_epoch().count()),
      process_(os::process_id()) {}

void ProcessReporter::start() {
  command_.resize(kMaxCommandSize);
  command_.resize(std::max(os::read_file(AT_FDCWD, "/proc/self/cmdline", command_), 0L));
  send_event(ProcessEvent::Kind::kLoaded, process_, get_command());
}

void ProcessReporter::start_in_child() {
  process_ = os::process_id();
  if (is_report_due()) send_event(ProcessEvent::Kind::kForked, process_, get_command());
}

bool ProcessReporter::is_report_due() const {
  return report_to_ != 0 && !is_finished_ && !os::confined && os::process_id() == process_;
}

void ProcessReporter::send_exec_started(std::string_view path) const {
  send_event(ProcessEvent::Kind::kExecStarted, is_report_due() ? process_ : 0, path);
}

void ProcessReporter::send_exec_failed() const {
  send_event(ProcessEvent::Kind::kExecFailed, 0, {});
}

void ProcessReporter::send_spawned(pid_t child, std::string_view path) const {
  send_event(ProcessEvent::Kind::kSpawned, child, path);
}

void ProcessReporter::check_shell_environment(std::string_view shell_command) const {
  if (!environment_contains("LD_PRELOAD", "libgcmalloc") ||
      !environment_contains("GCMALLOC_OPTIONS", "report_to=")) {
    send_event(ProcessEvent::Kind::kShellNotPreloaded, 0, shell_command);
  }
}

void ProcessReporter::send_event(ProcessEvent::Kind kind, pid_t process,
                                 std::string_view text) const {
  if (report_to_ == 0 || os::confined) return;
  struct {
    ProcessEvent event;
    std::array<char, kMaxEventTextSize> text;
  } body{{.kind = kind, .process = process, .program_id = program_id_}, {}};
  const std::size_t length = std::min(text.size(), body.text.size());
  std::copy_n(text.begin(), length, body.text.begin());
  ReportConnection(get_server(), initial_user_)
      .send(MessageType::kProcessEvent,
            {reinterpret_cast<const char*>(&body), sizeof body.event + length});
}

}  // namespace gcm::leaks

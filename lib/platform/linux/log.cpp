#include "platform/linux/log.hpp"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <optional>
#include <utility>

#include "base/check.hpp"
#include "base/status.hpp"
#include "platform/linux/kernel_sigaction.hpp"
#include "platform/linux/seccomp.hpp"
#include "platform/linux/system_calls.hpp"
#include "platform/linux/text_writer.hpp"

namespace gcm::os {
namespace {

using FileIdentity = std::pair<dev_t, ino_t>;

// Written before the program runs.
constinit bool is_log_configured = false;
constinit std::string_view log_path_pattern;
constinit std::optional<FileIdentity> initial_standard_error;

std::optional<FileIdentity> identify_standard_error() {
  struct stat status{};
  if (sys::newfstatat(STDERR_FILENO, "", status, AT_EMPTY_PATH) != 0) return std::nullopt;
  return FileIdentity{status.st_dev, status.st_ino};
}

class LogLine {
 public:
  [[gnu::format(printf, 2, 0)]] LogLine(const char* format, va_list arguments) {
    constexpr std::string_view kPrefix = "gcmalloc: ";
    std::ranges::copy(kPrefix, text_.begin());
    std::vsnprintf(&text_[kPrefix.size()], text_.size() - kPrefix.size(), format, arguments);
    size_ = std::strlen(text_.data());
    text_[size_++] = '\n';
  }

  long write_to(int descriptor) const { return sys::write(descriptor, text_.data(), size_); }

  // A full pipe must not block the program, nor SIGPIPE or SIGXFSZ end it.
  void write_without_side_effects(int descriptor) const {
    const SignalsBlocked blocked;
    pollfd event{descriptor, POLLOUT, 0};
    if (system_call(SYS_poll, &event, 1, 0) != 1 || event.revents != POLLOUT) return;
    const long result = write_to(descriptor);
    if (result != -EPIPE && result != -EFBIG) return;
    const std::uint64_t raised = std::uint64_t{1} << ((result == -EPIPE ? SIGPIPE : SIGXFSZ) - 1);
    const timespec no_wait{};
    system_call(SYS_rt_sigtimedwait, &raised, nullptr, &no_wait, sizeof raised);
  }

  // Not inlined, so that only its callers need stack space for a path.
  [[gnu::noinline]] bool append_to_log_file() const {
    constexpr int kFlags = O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC | O_NONBLOCK | O_NOCTTY;
    const auto file = static_cast<int>(
        sys::openat(AT_FDCWD, expand_output_path(log_path_pattern).data(), kFlags, 0666));
    if (file < 0) return false;
    write_without_side_effects(file);
    sys::close(file);
    return true;
  }

 private:
  std::array<char, 512> text_{};
  std::size_t size_ = 0;
};

}  // namespace

void configure_log(std::string_view path_pattern) {
  is_log_configured = true;
  log_path_pattern = path_pattern;
  initial_standard_error = identify_standard_error();
}

void log_error(const char* format, ...) {
  va_list arguments;
  va_start(arguments, format);
  const LogLine line(format, arguments);
  va_end(arguments);
  probe_seccomp_filter();
  if (!allows(Feature::kLogging)) return;
  if (!confined && !log_path_pattern.empty() && line.append_to_log_file()) return;
  if (!is_log_configured || identify_standard_error() == initial_standard_error) {
    line.write_without_side_effects(STDERR_FILENO);
  }
}

void fatal(const char* format, ...) {
  va_list arguments;
  va_start(arguments, format);
  const LogLine line(format, arguments);
  va_end(arguments);
  line.write_to(STDERR_FILENO);
  if (!confined && !log_path_pattern.empty()) line.append_to_log_file();
  std::abort();
}

}  // namespace gcm::os

namespace gcm {
namespace {

const char* get_description(AbortCode code) {
  switch (code) {
    case AbortCode::kProcUnavailable:
      return "/proc/self cannot be opened";
    case AbortCode::kThreadListFailed:
      return "/proc/self/task cannot be listed";
    case AbortCode::kThreadCountMismatch:
      return "the suspended threads do not add up to the kernel's thread count";
    case AbortCode::kTooManyThreads:
      return "the thread count exceeds the table of suspend requests";
    case AbortCode::kSuspendSignalRefused:
      return "signal 33 cannot be queued";
    case AbortCode::kSuspendTimeout:
      return "suspend timeout: signal 33 was not acknowledged";
    case AbortCode::kMappingListFailed:
      return "/proc/self/maps cannot be read";
    case AbortCode::kPageListFailed:
      return "the pages of a mapping cannot be listed";
    case AbortCode::kMappingUnreadable:
      return "a mapping cannot be read";
    case AbortCode::kKernelQueueBusy:
      return "an io_uring or Linux AIO request that bypassed libc may be in flight";
    case AbortCode::kKernelRootsOverflow:
      return "signal handlers passed more pointers to the kernel than could be recorded";
    case AbortCode::kProtectedBlockUnreadable:
      return "a protected block cannot be read";
    case AbortCode::kSnapshotFailed:
      return "the snapshot process ended without a result";
    case AbortCode::kReclaimingDisabled:
      return "reclaiming was disabled during the cycle";
    case AbortCode::kReadsUnmonitored:
      return "reads cannot be monitored without memfd_create and /proc/self/pagemap";
  }
  std::unreachable();
}

}  // namespace

AbortReason::Message AbortReason::format() const {
  Message message{};
  const auto append = [&message](const char* pattern, auto value) {
    const std::size_t length = std::strlen(message.data());
    std::snprintf(&message[length], message.size() - length, pattern, value);
  };
  append("%s", get_description(code));
  if (thread != 0) append(", thread %d", thread);
  if (address != 0) append(", address %#lx", address);
  if (error_number != 0) append(", errno %d", error_number);
  return message;
}

void fail_check(const char* condition, const char* file, int line) {
  os::fatal("%s:%d: check failed: %s", file, line, condition);
}

}  // namespace gcm

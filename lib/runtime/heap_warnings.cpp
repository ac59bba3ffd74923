#include "runtime/heap_warnings.hpp"

#include <array>
#include <atomic>
#include <cerrno>
#include <utility>

#include "platform/linux/log.hpp"
#include "platform/linux/seccomp.hpp"
#include "platform/linux/syscall.hpp"

namespace gcm {

void log_heap_warning(HeapWarning warning, const Statistics& statistics) {
  // The process that logged each kind, so that a forked child logs again.
  static constinit std::array<std::atomic<pid_t>, 2> logged_by{};
  const pid_t process = os::confined ? -1 : os::process_id();
  if (logged_by[std::to_underlying(warning)].exchange(process) == process) return;

  const char* cause = statistics.why_not_reclaiming;
  if (warning == HeapWarning::kGrowingUncollected) {
    if (cause == nullptr) cause = statistics.why_last_abandoned;
    os::log_error("%s: the heap has grown to %zu MiB and cannot be collected: %s",
                  program_invocation_short_name, statistics.heap_bytes / kMiB, cause);
  } else if (cause != nullptr) {
    os::log_error("%s: the heap has passed its limit of %zu MiB and cannot be collected: %s",
                  program_invocation_short_name, statistics.limit_bytes / kMiB, cause);
  } else {
    os::log_error(
        "%s: the heap has passed its limit of %zu MiB: %zu MiB are reachable and %zu MiB are "
        "quarantined; gcmalloc report %d lists their allocation sites",
        program_invocation_short_name, statistics.limit_bytes / kMiB, statistics.live_bytes / kMiB,
        statistics.quarantined_bytes / kMiB, process);
  }
}

}  // namespace gcm

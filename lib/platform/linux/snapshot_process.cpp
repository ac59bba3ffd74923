#include "platform/linux/snapshot_process.hpp"

#include <linux/close_range.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <cerrno>
#include <csignal>

#include "base/thread_state.hpp"
#include "platform/linux/system_calls.hpp"

namespace gcm::os {

std::expected<SnapshotProcess, int> SnapshotProcess::start(FunctionRef<void()> body) {
  const pid_t parent = process_id();
  const long child = system_call(SYS_clone, CLONE_FILES, nullptr, nullptr, nullptr, 0);
  if (child < 0) return std::unexpected(static_cast<int>(-child));
  if (child > 0) return SnapshotProcess(static_cast<pid_t>(child));
  sys::prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (system_call(SYS_getppid) == parent &&
      system_call(SYS_close_range, 0, ~0U, CLOSE_RANGE_UNSHARE) == 0) {
    this_thread.holds_fork_locks = true;
    body();
  }
  sys::exit_group(0);
}

int SnapshotProcess::wait() const {
  int status = 0;
  while (system_call(SYS_wait4, id_, &status, __WCLONE, nullptr) == -EINTR) {
  }
  return WIFSIGNALED(status) ? WTERMSIG(status) : 0;
}

bool SnapshotProcess::try_wait() const {
  return system_call(SYS_wait4, id_, nullptr, __WCLONE | WNOHANG, nullptr) != 0;
}

}  // namespace gcm::os

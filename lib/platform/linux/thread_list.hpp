#pragma once

#include <sys/types.h>

#include <cstddef>
#include <cstdint>
#include <optional>

#include "base/function_ref.hpp"
#include "platform/linux/descriptor.hpp"

namespace gcm::os {

enum class TaskState : std::uint8_t {
  kRunnable,
  kBlocked,
  kRunsNoUserCode,  // Gone, a zombie, or a kernel worker of io_uring or vhost.
};

// The kernel's list of this process's threads, however they were started.
// One thread at a time, with 32 KiB of stack.
class ThreadList {
 public:
  // Opens /proc/self/task unless it is still open. Its other files are reached through it, so they
  // stay within reach after a chroot.
  [[nodiscard]] bool open();
  void close() { directory_.close(); }

  // A listing made while threads start and end may miss some. get_count() is exact.
  [[nodiscard]] bool for_each(FunctionRef<void(pid_t)> visit) const;
  [[nodiscard]] std::optional<std::size_t> get_count() const;
  [[nodiscard]] TaskState get_state(pid_t thread) const;

  // Opens a file that describes the whole process, through a thread that is still alive.
  bool open_process_file(Descriptor& file, const char* name) const;

 private:
  // An entry is a name in the directory: the thread's id in the PID namespace of /proc.
  bool for_each_entry(FunctionRef<void(pid_t)> visit) const;
  // Zero if it was not found.
  [[nodiscard]] pid_t find_entry(pid_t thread) const;

  Descriptor directory_;
  pid_t leader_entry_ = 0;
  bool is_outer_namespace_ = false;  // As after `unshare --pid` without a new /proc.
};

}  // namespace gcm::os

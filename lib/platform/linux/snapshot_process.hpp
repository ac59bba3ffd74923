#pragma once

#include <sys/types.h>

#include <expected>

#include "base/function_ref.hpp"

namespace gcm::os {

// A child process with a copy-on-write image of this one's private memory. The program does not
// see it: it sends no SIGCHLD, wait() and waitpid(-1) ignore it, it holds no file open,
// and it dies with the thread that started it.
class SnapshotProcess {
 public:
  // Runs `body` in the child, on a copy of the calling thread, and ends the child. No Mutex blocks
  // there, so the caller holds those whose data `body` uses. It starts without descriptors.
  // Signals are blocked already. Returns the errno on failure.
  static std::expected<SnapshotProcess, int> start(FunctionRef<void()> body);

  // Reaps the child. Returns the signal that ended it, or zero. A program that waits with __WALL
  // can reap it first, so results need a completion flag of their own.
  [[nodiscard]] int wait() const;
  // Reaps the child unless it still runs, and returns whether it is gone.
  [[nodiscard]] bool try_wait() const;

 private:
  explicit SnapshotProcess(pid_t id) : id_(id) {}

  pid_t id_;
};

}  // namespace gcm::os

// Tells the gcmalloc command which processes exist, so that it can name those that never report.
#pragma once

#include <sys/types.h>

#include <cstdint>

namespace gcm::leaks {

// The start of a message's body. The rest is text.
struct ProcessEvent {
  enum class Kind : std::uint32_t {
    kLoaded,       // The library has started in a new program. Text: /proc/self/cmdline.
    kForked,       // Text: likewise.
    kExecStarted,  // `process` is 0 in a vfork child. Text: the program's path.
    kExecFailed,
    kSpawned,            // `process` is the child of posix_spawn. Text: the program's path.
    kShellNotPreloaded,  // system or popen without our variables. Text: the shell command.
  };

  Kind kind;
  pid_t process;             // In the sender's PID namespace.
  std::uint64_t program_id;  // Inherited through fork, and new after exec.
};

// The command's response to MessageType::kInterimLeaks.
enum class Verdict : char { kUnknown, kNoLeaks, kLeaks };

}  // namespace gcm::leaks

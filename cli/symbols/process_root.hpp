#pragma once

#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <filesystem>
#include <format>
#include <string>

namespace gcm::cli {

// `path` without symbolic links, as a process with this root directory resolves it. Unchanged if
// the file does not exist there.
inline std::string resolve_in_root(const std::string& root_directory, const std::string& path) {
  const int root = open((root_directory + '/').c_str(), O_PATH | O_CLOEXEC);
  open_how how{.flags = O_PATH | O_CLOEXEC, .mode = 0, .resolve = RESOLVE_IN_ROOT};
  const auto file = static_cast<int>(syscall(SYS_openat2, root, path.c_str(), &how, sizeof how));
  std::error_code error;
  const auto resolved = std::filesystem::read_symlink(std::format("/proc/self/fd/{}", file), error);
  close(file);
  close(root);
  return error ? path : resolved.native();
}

}  // namespace gcm::cli

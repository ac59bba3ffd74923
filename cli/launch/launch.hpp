#pragma once

#include <span>
#include <string>
#include <vector>

#include "launch/environment.hpp"

namespace gcm::cli {

// A command that is ready to run under gcmalloc.
class PreloadedCommand {
 public:
  // Throws on a bad flag, or a command that cannot be found or preloaded into.
  PreloadedCommand(std::vector<std::string> command, std::span<const Setting> flags);

  // Replaces this process, so that the command has our process id, streams and signals, and its
  // exit status is ours.
  [[noreturn]] void exec() const;

 private:
  std::vector<std::string> command_;
  std::string options_;
  std::filesystem::path program_;
  std::string preload_;
};

// Adds the libgc adapter to this process's LD_PRELOAD, which a PreloadedCommand inherits. Being
// loaded, it satisfies every dependency on libgc.so.1, whatever the run path.
void preload_libgc_adapter();

}  // namespace gcm::cli

// Starts a trivial process, which inherits the preload, 1,000 times: read seconds as ms a start.
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <stdexcept>
#include <string>

#include "harness/stalls.hpp"
#include "harness/workload.hpp"

namespace bench {
namespace {

void run_true() {
  std::string program = "/bin/true";
  const std::array<char*, 2> arguments{program.data(), nullptr};
  pid_t child = 0;
  int status = 0;
  if (posix_spawn(&child, program.c_str(), nullptr, nullptr, arguments.data(), environ) != 0 ||
      waitpid(child, &status, 0) != child || status != 0) {
    throw std::runtime_error(program + " failed");
  }
}

Checksum run() {
  timed_units(1000, 1, run_true);
  return 0;
}

const Registration startup({.name = "startup", .set = "wide", .run = run, .can_leak = false});

}  // namespace
}  // namespace bench

#include "driver/process.hpp"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <format>
#include <stdexcept>
#include <system_error>

namespace bench {
namespace {

[[noreturn]] void become(Command& command, int output) {
  dup2(output, STDOUT_FILENO);
  for (const auto& [name, value] : command.environment) setenv(name.c_str(), value.c_str(), 1);
  std::vector<char*> arguments;
  arguments.reserve(command.arguments.size() + 1);
  for (std::string& argument : command.arguments) arguments.push_back(argument.data());
  arguments.push_back(nullptr);
  // Both outlast exec, so a stuck workload ends by itself and none outlives the driver.
  alarm(static_cast<unsigned>(command.timeout.count()));
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  execv(arguments.front(), arguments.data());
  std::perror(arguments.front());
  _exit(127);
}

std::string read_to_end(int descriptor) {
  std::string text;
  std::array<char, 4096> buffer{};
  for (ssize_t size = 0; (size = read(descriptor, buffer.data(), buffer.size())) > 0;) {
    text.append(buffer.data(), static_cast<std::size_t>(size));
  }
  return text;
}

std::string describe_failure(int status) {
  if (WIFEXITED(status)) return std::format("exited with status {}", WEXITSTATUS(status));
  if (WTERMSIG(status) == SIGALRM) return "timed out";
  return std::format("killed: {}", strsignal(WTERMSIG(status)));
}

}  // namespace

std::string capture(Command command) {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) {
    throw std::system_error(errno, std::generic_category(), "pipe");
  }
  const pid_t child = fork();
  const int fork_error = errno;
  if (child == 0) become(command, ends[1]);
  close(ends[1]);
  std::string output = read_to_end(ends[0]);
  close(ends[0]);
  if (child < 0) throw std::system_error(fork_error, std::generic_category(), "fork");
  int status = 0;
  waitpid(child, &status, 0);
  if (status != 0) throw std::runtime_error(describe_failure(status));
  return output;
}

}  // namespace bench

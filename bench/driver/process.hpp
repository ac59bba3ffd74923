#pragma once

#include <chrono>
#include <map>
#include <string>
#include <vector>

namespace bench {

struct Command {
  std::vector<std::string> arguments;
  std::map<std::string, std::string> environment;  // Overrides what the driver inherited.
  std::chrono::seconds timeout{60};
};

// Returns the command's standard output. Throws unless it succeeds in time.
std::string capture(Command command);

}  // namespace bench

#pragma once

#include <sys/types.h>

namespace gcm::cli {

struct StatisticsFlags {
  double interval_seconds = 0;  // 0: once.
  bool json = false;
  bool prometheus = false;
  bool check = false;
};

// Prints the statistics once, or until the process ends. With `check`, throws an Error with status
// kNotReclaiming as soon as the process does not reclaim.
void print_statistics(pid_t process, const StatisticsFlags& flags);

}  // namespace gcm::cli

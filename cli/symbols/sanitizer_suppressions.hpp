#pragma once

#include <map>
#include <span>
#include <string>

#include "report/suppressions.hpp"
#include "symbols/snapshot.hpp"

namespace gcm::cli {

// The suppressions that processes bring themselves: __lsan_default_suppressions,
// __lsan_is_turned_off and the file of `suppressions=` in LSAN_OPTIONS or __lsan_default_options.
class SanitizerSuppressions {
 public:
  // `leaks` are those of `snapshot`. A file that cannot be used adds a warning to `report`.
  void apply(const Snapshot& snapshot, Report& report, std::span<Leak> leaks);

  // Only those from files: the others are part of a program.
  void list_unused(Report& report) const;

 private:
  std::map<std::string, std::vector<Suppression>> files_;     // By path.
  std::map<std::string, std::vector<Suppression>> defaults_;  // By text.
};

}  // namespace gcm::cli
